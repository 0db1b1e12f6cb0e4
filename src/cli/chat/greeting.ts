import { count, excerpt } from '../../base/text.ts';
import type { Chat } from '../../chat/chat.ts';
import { textOf } from '../../chat/reply.ts';
import type { ConversationFile } from '../../store/conversation-file.ts';
import { paragraph } from '../../terminal/layout.ts';
import { ReplyWriter } from '../../terminal/reply-writer.ts';
import { dim } from '../../terminal/text.ts';
import type { CommandContext } from '../context/context.ts';
import { describeServer } from '../explorer/listing.ts';

export async function greet(
  { terminal, servers, prepared, signal }: CommandContext,
  chat: Chat,
): Promise<void> {
  const tools = Array.from((await chat.toolbox.offer(signal)).values(), ({ label }) => excerpt(label, 300));
  if (terminal.quiet) return;
  const baseURL = prepared.credentials?.baseURL;
  for (const server of servers) terminal.print(['Connected to ', describeServer(server)]);
  terminal.print(paragraph(`Tools: ${tools.join(', ') || 'none'}`, terminal.width, 0, false));
  terminal.print(dim(`Model: ${chat.settings.model}${baseURL ? ` at ${baseURL}` : ''}`));
  terminal.print(dim('Type /help for commands, or quit.\n'));
}

export function showLastExchange(
  { terminal }: CommandContext,
  { id, conversation: { exchanges } }: ConversationFile,
): void {
  const last = exchanges.at(-1);
  if (!last || terminal.quiet) return;
  terminal.print(dim(`Resuming ${id}, after ${count(exchanges.length, 'exchange')}. The last one:`));
  terminal.print(dim(`> ${excerpt(last.query, 1000)}`));
  const answer = last.messages.at(-1);
  const writer = new ReplyWriter(terminal, 'text', 'stdout');
  writer.push(answer?.role === 'assistant' ? textOf(answer) : '(It was not answered.)');
  writer.end();
  terminal.print('');
}
