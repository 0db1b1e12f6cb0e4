import { homeDirectory } from '../../config/home.ts';
import { checkedUrl } from '../../config/http.ts';
import { deleteConversation, listConversations, resolveId } from '../../store/conversation-list.ts';
import { clip } from '../../terminal/layout.ts';
import type { Terminal } from '../../terminal/terminal.ts';
import { bold, dim, lines, type Text } from '../../terminal/text.ts';
import type { Invocation } from '../command-line/parse.ts';

const SERVER_COLUMNS = 16;

interface Shown {
  json: object;
  text: Text;
}

/** `conversations` and `logout`, which need no server. */
export async function manageStored(
  { command, options, operands }: Invocation,
  terminal: Terminal,
): Promise<number> {
  const home = homeDirectory(process.env);
  let shown: Shown;
  if (command === 'logout') shown = await logout(home, checkedUrl(operands[0] ?? ''));
  else if (options.delete !== undefined) shown = await remove(home, options.delete);
  else shown = await list(home, terminal);

  if (options.json) terminal.printJson(shown.json, 2);
  else terminal.print(shown.text);
  return 0;
}

async function logout(home: string, url: string): Promise<Shown> {
  const { forgetTokens } = await import('../../mcp/oauth/token-file.ts');
  const loggedOut = await forgetTokens(home, url);
  const { origin, pathname } = new URL(url);
  return {
    json: { loggedOut },
    text: `${loggedOut ? 'Forgot the tokens' : 'There are no tokens'} for ${origin}${pathname}.`,
  };
}

async function remove(home: string, prefix: string): Promise<Shown> {
  const id = await resolveId(home, prefix);
  await deleteConversation(home, id);
  return { json: { deleted: id }, text: `Deleted conversation ${id}.` };
}

async function list(home: string, terminal: Terminal): Promise<Shown> {
  const conversations = (await listConversations(home, (message) => terminal.warn(message))).flatMap(
    ({ id, time, header, firstQuery }) =>
      firstQuery === undefined ? [] : { id, time, server: header.server, firstQuery },
  );
  const rows = conversations.map(({ id, time, server, firstQuery }) => {
    // Swedish dates read like ISO 8601, in the user's own time zone.
    const when = new Date(time).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
    const middle = `  ${when}  ${clip(server, SERVER_COLUMNS).padEnd(SERVER_COLUMNS)}  `;
    return [
      bold(id),
      dim(middle),
      clip(firstQuery, Math.max(terminal.width - id.length - middle.length, 30)),
    ];
  });
  return { json: { conversations }, text: rows.length > 0 ? lines(rows) : 'No saved conversations.' };
}
