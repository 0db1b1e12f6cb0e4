import { excerpt } from '../../base/text.ts';
import type { Approve } from '../../chat/calls.ts';
import { unknownKeys } from '../../schema/parameters.ts';
import { safeJson } from '../../terminal/sanitize.ts';
import type { Terminal } from '../../terminal/terminal.ts';
import { bold, lines, yellow } from '../../terminal/text.ts';
import { choose } from './questions.ts';

export function askUser(terminal: Terminal): Approve {
  return async ({ server, item, label }, args, signal) => {
    if (!terminal.canAsk) {
      terminal.tell([
        yellow('Denied: '),
        `${label} needs approval, and there is no terminal to ask at. -y allows it.`,
      ]);
      return 'no';
    }
    const unknown = unknownKeys(item.inputSchema, Object.keys(args));
    const rows = Object.entries(args).map(([key, value]) => [
      `  ${safeJson(key)}: ${safeJson(value)}`,
      unknown.includes(key) && yellow('  (not a parameter of this tool, and may be ignored)'),
    ]);
    const mark = item.annotations?.destructiveHint === true ? ', marked destructive,' : '';
    return terminal.dialogue(async (ask) => {
      const heading = ['Run ', bold(excerpt(item.name, 300)), mark, ' on ', bold(excerpt(server.name, 300))];
      terminal.tell(lines([[heading, rows.length > 0 ? ' with:' : ' with no arguments.'], ...rows]));
      const answer = await choose('Allow?', ['yes', 'no', 'always for this tool'], { ask, terminal, signal });
      return answer === 'always for this tool' ? 'always' : (answer ?? 'no');
    });
  };
}
