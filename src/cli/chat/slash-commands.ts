import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { McpChatError, messageOf, systemCodeOf } from '../../base/errors.ts';
import { excerpt } from '../../base/text.ts';
import type { Chat } from '../../chat/chat.ts';
import { expandTilde } from '../../config/home.ts';
import { ConversationFile } from '../../store/conversation-file.ts';
import { paragraph } from '../../terminal/layout.ts';
import { dim, lines } from '../../terminal/text.ts';
import { type Answer, type Commands, type Explorer, required } from '../explorer/command.ts';
import { EXPLORER_COMMANDS, helpFor } from '../explorer/commands.ts';
import { toMarkdown } from './export.ts';
import type { QuerySender } from './query-sender.ts';
import { saveOptions } from './setup.ts';
import { describeUsage } from './transcript.ts';

const TIPS =
  '@URI attaches a resource. Tab completes. A trailing \\ continues a line. Ctrl-C cancels a query.';

export function slashCommands(chat: Chat, sender: QuerySender): Commands {
  const exported = new Set<string>();

  async function help(_: string[], { context }: Explorer): Promise<Answer> {
    return {
      text: lines([
        helpFor(commands, '/', context.terminal.width),
        dim(paragraph(TIPS, context.terminal.width)),
      ]),
    };
  }

  async function model([id]: string[]): Promise<Answer> {
    if (id) chat.settings.model = id;
    return { text: `Model: ${chat.settings.model}` };
  }

  async function undo(): Promise<Answer> {
    const exchange = chat.conversation.undo();
    return {
      text: exchange ? `Removed from history: ${excerpt(exchange.query, 200)}` : 'There is nothing to undo.',
    };
  }

  async function clear(_: string[], { context }: Explorer): Promise<Answer> {
    const fresh = ConversationFile.create(saveOptions(context));
    // Written at once, so that --continue does not bring back what was cleared.
    if (chat.conversation.exchanges.length > 0) fresh.touch();
    chat.conversation = fresh.conversation;
    return { text: dim('Started a new conversation.') };
  }

  async function exportTo([typed]: string[], { signal }: Explorer): Promise<Answer> {
    const path = resolve(expandTilde(required(typed, '/export FILE'), process.env));
    const markdown = toMarkdown(chat.conversation, await chat.toolbox.offer(signal));
    // Only a file that this chat wrote is written over.
    await writeFile(path, markdown, { flag: exported.has(path) ? 'w' : 'wx', mode: 0o600 }).catch(
      (error: unknown) => {
        const reason =
          systemCodeOf(error) === 'EEXIST' ? 'it exists already. Give another name.' : messageOf(error);
        throw new McpChatError('usage', `Could not write ${typed}: ${reason}`);
      },
    );
    exported.add(path);
    return { text: `Wrote ${typed}.` };
  }

  const commands: Commands = {
    ...EXPLORER_COMMANDS,
    prompt: {
      usage: 'NAME [ARGS]',
      summary: "Send a server's prompt as the next query",
      run: (words, explorer) => sender.askPrompt(words, explorer),
    },
    retry: { usage: '', summary: 'Ask the last query afresh', run: (_, explorer) => sender.retry(explorer) },
    undo: { usage: '', summary: 'Remove the last query from history', run: undo },
    clear: { usage: '', summary: 'Start a new conversation', run: clear },
    model: { usage: '[ID]', summary: 'Show or change the model', run: model },
    usage: {
      usage: '',
      summary: 'Show the tokens used so far',
      run: async () => ({ text: describeUsage(chat.usage) }),
    },
    export: { usage: 'FILE', summary: 'Write the conversation as Markdown', run: exportTo },
    help: { usage: '', summary: 'Show this', run: help },
    quit: { usage: '', summary: 'Leave', run: async () => ({}) },
  };
  return commands;
}
