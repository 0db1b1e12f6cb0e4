import { existsSync } from 'node:fs';
import { join } from 'shlex';
import { McpChatError } from '../base/errors.ts';
import type { Exchange } from '../chat/conversation.ts';
import type { Query } from '../chat/turn.ts';
import type { Credentials } from '../config/credentials.ts';
import { ConversationFile } from '../store/conversation-file.ts';
import type { Completions } from '../terminal/editor.ts';
import { dim } from '../terminal/text.ts';
import { splitLine } from './arguments/split-line.ts';
import { greet, showLastExchange } from './chat/greeting.ts';
import { promptQuery, typedQuery } from './chat/queries.ts';
import { createChat, openConversation, saveOptions } from './chat/setup.ts';
import { slashCommands } from './chat/slash-commands.ts';
import { Transcript } from './chat/transcript.ts';
import { CallLog } from './explorer/call-log.ts';
import type { Answer, Explorer } from './explorer/command.ts';
import { runCommand } from './explorer/commands.ts';
import { completeCommand, completeUri } from './explorer/completion.ts';
import { repl } from './repl.ts';
import type { Run } from './run.ts';

/** The chat. Each line is a query for the tool loop, or a command. */
export async function chat(run: Run, credentials: Credentials): Promise<number> {
  const { terminal } = run;
  const calls = new CallLog();
  const transcript = new Transcript(run);
  const file = await openConversation(run);
  const chat = createChat(run, credentials, (event) => {
    transcript.show(event);
    if (event.type === 'done') for (const call of event.calls) calls.add(call);
  });
  chat.conversation = file.conversation;

  /** For `/retry`: the last query, and what history kept of it. */
  const resumed = chat.conversation.exchanges.at(-1);
  let last: { text: string; kept?: Exchange } | undefined = resumed && { text: resumed.query, kept: resumed };

  async function send(query: Query, { signal }: Explorer): Promise<Answer> {
    const before = chat.conversation.exchanges.length;
    await chat.send(query, signal);
    last = { text: query.text, kept: chat.conversation.exchanges[before] };
    if (!terminal.quiet) terminal.print('');
    return {};
  }

  async function retry(_: string[], explorer: Explorer): Promise<Answer> {
    if (!last) throw new McpChatError('usage', 'There is no query to retry yet.');
    const { text, kept } = last;
    terminal.notice(`Asking again: ${text}`);
    const query = text.startsWith('/prompt ')
      ? await promptQuery(text, splitLine(text).slice(1), explorer)
      : await typedQuery(text, explorer);
    if (kept && kept === chat.conversation.exchanges.at(-1)) chat.conversation.undo();
    return send(query, explorer);
  }

  async function sendPrompt(words: string[], explorer: Explorer): Promise<Answer> {
    return send(await promptQuery(`/prompt ${join(words)}`, words, explorer), explorer);
  }

  async function clear(): Promise<Answer> {
    const fresh = ConversationFile.create(saveOptions(run));
    // Written at once, so that --continue does not bring back what was cleared.
    if (chat.conversation.exchanges.length > 0) fresh.touch();
    chat.conversation = fresh.conversation;
    return { text: dim('Started a new conversation.') };
  }

  const commands = slashCommands(chat, { retry, sendPrompt, clear });

  async function handle(line: string, explorer: Explorer): Promise<void> {
    if (/^clear$/i.test(line)) await runCommand('/clear', commands, '/', explorer);
    else if (isCommand(line, Object.keys(commands))) await runCommand(line, commands, '/', explorer);
    else await send(await typedQuery(line, explorer), explorer);
  }

  async function complete(line: string, explorer: Explorer): Promise<Completions> {
    if (line.startsWith('/')) return completeCommand(line.slice(1), commands, explorer);
    const word = /(?<=^|\s)@(\S*)$/.exec(line)?.[1];
    return word === undefined
      ? { word: '', choices: [] }
      : { word, choices: await completeUri(word, explorer) };
  }

  await greet(run, chat);
  showLastExchange(run, file);
  await repl(run, { name: 'chat', prompt: 'Query: ', calls, handle, complete });
  return 0;
}

/** A line that starts with a path, such as `/etc/hosts` or `/tmp`, is a query. */
function isCommand(line: string, names: string[]): boolean {
  const word = /^\/([\w?-]*)(?:\s|$)/.exec(line)?.[1];
  return word !== undefined && (word === '' || names.includes(word.toLowerCase()) || !existsSync(`/${word}`));
}
