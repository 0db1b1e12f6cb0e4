import { DEFAULTS } from '../../base/defaults.ts';
import { Chat } from '../../chat/chat.ts';
import type { LoopEvent } from '../../chat/events.ts';
import { Toolbox } from '../../chat/toolbox.ts';
import type { Credentials } from '../../config/credentials.ts';
import { ConversationFile, type SaveOptions } from '../../store/conversation-file.ts';
import { listConversations, resolveId } from '../../store/conversation-list.ts';
import { askUser } from '../ask/approval.ts';
import type { CommandContext } from '../context/context.ts';
import { toolPolicy, warnOfIdleGlobs } from './filters.ts';

/** The chat that the command line describes. */
export async function createChat(
  context: CommandContext,
  credentials: Credentials,
  emit: (event: LoopEvent) => void,
): Promise<Chat> {
  const { servers, terminal, prepared } = context;
  const { options } = context.invocation;
  const {
    system,
    instructions,
    stream,
    maxTokens = DEFAULTS.maxTokens,
    effort,
    maxTurns = DEFAULTS.maxTurns,
    maxResultChars,
  } = options;
  const model = options.model?.at(-1) || prepared.settings.merged.ANTHROPIC_MODEL?.trim() || DEFAULTS.model;
  await warnOfIdleGlobs(context);
  return new Chat({
    servers,
    toolbox: new Toolbox(servers, toolPolicy(options)),
    credentials,
    settings: { model, maxTokens, effort },
    system,
    instructions,
    stream,
    maxTurns,
    maxResultChars,
    approve: askUser(terminal),
    trace: prepared.trace,
    emit,
  });
}

/** The one that `--resume` or `--continue` names, or else a new one. */
export async function openConversation(context: CommandContext): Promise<ConversationFile> {
  const { options } = context.invocation;
  const saving = saveOptions(context);
  if (options.resume !== undefined) {
    return ConversationFile.open(await resolveId(context.home, options.resume), saving);
  }
  const saved = options.continue ? await listConversations(context.home, saving.warn) : [];
  const latest = saved.find(({ header }) => header.directory === process.cwd());
  return latest ? ConversationFile.open(latest.id, saving) : ConversationFile.create(saving);
}

export function saveOptions({
  home,
  servers,
  terminal,
  invocation,
  onWriteError,
}: CommandContext): SaveOptions {
  const { options } = invocation;
  const isOneOff = options.print !== undefined && options.resume === undefined && !options.continue;
  return {
    home,
    server: servers.map(({ name }) => name).join(', '),
    save: options.save && !isOneOff,
    warn: (message) => terminal.warn(message),
    onWriteError,
  };
}
