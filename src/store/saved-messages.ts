import type Anthropic from '@anthropic-ai/sdk';
import { isObject, type JsonObject, MAX_DEPTH, nestsTooDeeply } from '../base/json.ts';
import type { Secrets } from '../base/secrets.ts';
import { isNotBlank } from '../claude/blocks.ts';
import { isMedia } from '../claude/media.ts';
import type { Message } from '../claude/request.ts';

const DAMAGED: Anthropic.TextBlockParam = {
  type: 'text',
  text: '[This part was damaged in the saved conversation.]',
};

/**
 * Returns saved messages in a form that can be sent, with a note in place of each damaged part of a
 * result. Returns nothing if the damage is such that the API would refuse them.
 */
export function readMessages(saved: unknown): { messages: Message[]; repaired: number } | undefined {
  if (!Array.isArray(saved) || nestsTooDeeply(saved, 2 * MAX_DEPTH) || !saved.every(isMessage))
    return undefined;
  if (!callsMatchResults(saved)) return undefined;

  let repaired = 0;
  function repair(block: Anthropic.ContentBlockParam): Anthropic.ContentBlockParam {
    if (block.type !== 'tool_result') return block;
    const { tool_use_id, content = [], is_error: isError } = block;
    const parts: unknown[] =
      typeof content === 'string' ? [{ type: 'text', text: content }] : [content].flat();
    const sound = parts.map((part) => (isResultPart(part, isError) ? part : DAMAGED));
    if (isError && sound.length === 0) sound.push(DAMAGED);
    repaired += sound.filter((part) => part === DAMAGED).length;
    return { type: 'tool_result', tool_use_id, content: sound, ...(isError && { is_error: true }) };
  }
  const messages = saved.map(({ role, content }) => ({ role, content: content.map(repair) }));
  return { messages, repaired };
}

/** Returns the messages with every credential hidden. Names of fields and ids stay, so that they can be sent. */
export function withoutSecrets(messages: Message[], secrets: Secrets): Message[] {
  function hide<Block extends { type: string }>(block: Block): Block {
    const hidden: JsonObject = {};
    for (const [key, value] of Object.entries<unknown>(block)) {
      if (['text', 'thinking', 'title', 'input'].includes(key)) hidden[key] = secrets.hideInJson(value);
      if (key === 'content' && Array.isArray(value)) hidden[key] = value.map(hide);
    }
    return { ...block, ...hidden };
  }
  return messages.map(({ role, content }) => ({ role, content: content.map(hide) }));
}

function isMessage(value: unknown): value is Message {
  if (!isObject(value) || (value.role !== 'user' && value.role !== 'assistant')) return false;
  return Array.isArray(value.content) && value.content.every(isBlock);
}

/** A type that we don't know is passed on, as it was when it arrived. */
function isBlock(block: unknown): block is JsonObject & { type: string } {
  if (!isObject(block) || typeof block.type !== 'string') return false;
  const { type, source } = block;
  const hasStrings = (...keys: string[]): boolean => keys.every((key) => typeof block[key] === 'string');
  if (type === 'text') return typeof (block.text ?? '') === 'string';
  if (type === 'thinking') return typeof (block.thinking ?? '') === 'string';
  if (type === 'tool_use') return hasStrings('id', 'name') && isObject(block.input);
  if (type === 'tool_result') return hasStrings('tool_use_id');
  if (!isMedia({ type })) return true;
  return (
    isObject(source) && [source.type, source.media_type, source.data].every((one) => typeof one === 'string')
  );
}

function isResultPart(
  part: unknown,
  isError: boolean | undefined,
): part is Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam {
  if (!isBlock(part)) return false;
  return part.type === 'text' ? isNotBlank(part) : isMedia(part) && !isError;
}

/** Each call must have its result in the next message, and each result its call in the one before. */
function callsMatchResults(messages: Message[]): boolean {
  let unanswered: string[] = [];
  for (const { role, content } of messages) {
    const answered = content.flatMap((block) => (block.type === 'tool_result' ? block.tool_use_id : []));
    if (answered.join() !== unanswered.join() || (answered.length > 0 && role !== 'user')) return false;
    unanswered = content.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
    if (unanswered.length > 0 && role !== 'assistant') return false;
  }
  return unanswered.length === 0;
}
