import { textQuery } from '../../chat/chat.ts';
import { toPublicEvent } from '../../chat/events.ts';
import type { Credentials } from '../../config/credentials.ts';
import { ReplyWriter } from '../../terminal/reply-writer.ts';
import { createChat, openConversation } from '../chat/setup.ts';
import { Transcript } from '../chat/transcript.ts';
import type { CommandContext } from '../context/context.ts';
import { EXIT_CODES, STOPPED_EARLY } from '../errors/exit-codes.ts';

/** `-p`: one question, and the final answer alone on stdout. */
export async function oneShot(context: CommandContext, credentials: Credentials): Promise<number> {
  const { terminal, prepared, signal } = context;
  const { print = '', json, jsonl } = context.invocation.options;
  const transcript = new Transcript(context);
  const chat = await createChat(context, credentials, (event) => {
    transcript.show(event);
    const publicEvent = jsonl ? toPublicEvent(event) : undefined;
    if (publicEvent) terminal.printJson(publicEvent);
  });
  chat.conversation = (await openConversation(context)).conversation;

  const result = await chat.send(textQuery((prepared.stdin ?? print).trim()), signal);
  const hasAnswer = result.outcome === 'answered' || result.outcome === 'cut_off';
  if (json) {
    terminal.printJson(result, 2);
  } else if (hasAnswer && !jsonl) {
    const writer = new ReplyWriter(terminal, 'text', 'stdout');
    writer.push(result.text);
    writer.end();
  }
  if (result.error) return EXIT_CODES[result.error.code];
  return result.outcome === 'answered' ? 0 : STOPPED_EARLY;
}
