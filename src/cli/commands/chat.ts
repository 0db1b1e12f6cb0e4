import { existsSync } from 'node:fs';
import type { Credentials } from '../../config/credentials.ts';
import type { Completions } from '../../terminal/completions.ts';
import { greet, showLastExchange } from '../chat/greeting.ts';
import { QuerySender } from '../chat/query-sender.ts';
import { createChat, openConversation } from '../chat/setup.ts';
import { slashCommands } from '../chat/slash-commands.ts';
import { Transcript } from '../chat/transcript.ts';
import type { CommandContext } from '../context/context.ts';
import { CallLog } from '../explorer/call-log.ts';
import type { Commands, Explorer } from '../explorer/command.ts';
import { runCommand } from '../explorer/commands.ts';
import { completeCommand } from '../explorer/completion.ts';
import { completeUri } from '../explorer/uri-completion.ts';
import { repl } from '../repl.ts';

/** The chat. Each line is a query for the tool loop, or a command. */
export async function chat(context: CommandContext, credentials: Credentials): Promise<number> {
  const calls = new CallLog();
  const transcript = new Transcript(context);
  const file = await openConversation(context);
  const chat = await createChat(context, credentials, (event) => {
    transcript.show(event);
    if (event.type === 'done') for (const call of event.calls) calls.add(call);
  });
  chat.conversation = file.conversation;
  const sender = new QuerySender(chat);
  const commands = slashCommands(chat, sender);

  async function handle(line: string, explorer: Explorer): Promise<void> {
    if (/^clear$/i.test(line)) await runCommand('/clear', commands, '/', explorer);
    else if (isCommand(line, commands)) await runCommand(line, commands, '/', explorer);
    else await sender.ask(line, explorer);
  }

  async function complete(line: string, explorer: Explorer): Promise<Completions> {
    if (isCommand(line, commands)) return completeCommand(line.slice(1), commands, explorer);
    const uri = /(?<=^|[\s("'])@(\S*)$/.exec(line)?.[1];
    return { word: uri ?? '', choices: uri === undefined ? [] : await completeUri(uri, explorer) };
  }

  await greet(context, chat);
  showLastExchange(context, file);
  await repl(context, { name: 'chat', prompt: 'Query: ', calls, handle, complete });
  return 0;
}

/** A line that starts with a path, such as `/etc/hosts` or `/tmp`, is a query. */
function isCommand(line: string, commands: Commands): boolean {
  const word = /^\/([\w?-]*)(?:\s|$)/.exec(line)?.[1];
  if (word === undefined) return false;
  const name = word.toLowerCase();
  // So are several lines, unless they are the arguments of a call or a prompt.
  if (line.includes('\n')) return name === 'call' || name === 'prompt';
  return name === '' || Object.hasOwn(commands, name) || !existsSync(`/${word}`);
}
