import { createHash } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import { isNotBlank } from './blocks.ts';
import { imagePlaceholder, longestSide, MANY_IMAGES, MAX_SIDE_AMONG_MANY } from './images.ts';
import { withWellFormedText } from './unicode.ts';

export interface Message {
  role: 'user' | 'assistant';
  content: Anthropic.ContentBlockParam[];
}

/**
 * The API binds a thinking block to the system prompt, the tools and the messages before it. When
 * one of those changes, all thinking so far has to be left out, and has to stay out.
 */
export interface ThinkingMark {
  /** The first message whose thinking may still be sent. */
  from: number;
  /** A digest of what that thinking is bound to. */
  context: string;
}

export interface ModelSettings {
  model: string;
  maxTokens: number;
  effort?: Anthropic.OutputConfig['effort'];
}

export interface ModelInput extends ModelSettings {
  system: string;
  tools: Anthropic.Tool[];
  messages: Message[];
  thinking: ThinkingMark;
}

/** What this endpoint turned out to refuse. */
export interface Refused {
  caching: boolean;
  thinkingOn: Set<string>;
  images: WeakSet<Anthropic.ImageBlockParam>;
}

export type Request = Anthropic.MessageCreateParamsNonStreaming;

/** Models up to 4.5 refuse adaptive thinking. */
const OLDER_MODEL = /claude-(3|[a-z]+-4([-.][015])?($|-\d{8}|-latest|[@:]))/;

/** The one place where history, which is kept as it arrived, becomes something that the API accepts. */
export function buildRequest(
  prompt: ModelInput,
  refused: Refused,
): { request: Request; thinking: ThinkingMark } {
  const { model, maxTokens, effort, system, tools } = prompt;
  const leftOut = unsendableImages(prompt.messages, refused);
  const context = digest([system, tools, leftOut.size]);
  const thinking =
    context === prompt.thinking.context ? prompt.thinking : { from: prompt.messages.length, context };
  const thinkingFrom = Math.max(thinking.from, prompt.messages.findLastIndex(endsInThinking) + 1);

  const messages = withUniqueIds(prompt.messages)
    .map(({ role, content }, index) => ({
      role,
      content: content
        .filter((block) => isNotBlank(block) && (index >= thinkingFrom || !isThinking(block)))
        .map((block) => withoutImages(block, leftOut)),
    }))
    .filter(({ content }) => content.length > 0);

  const summarises = !OLDER_MODEL.test(model) && !refused.thinkingOn.has(model);
  const request: Request = {
    model,
    max_tokens: maxTokens,
    ...(isNotBlank({ type: 'text', text: system }) && { system }),
    ...(tools.length > 0 && { tools }),
    messages,
    ...(summarises && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(effort && { output_config: { effort } }),
    ...(!refused.caching && { cache_control: { type: 'ephemeral' } }),
  };
  return { request: withWellFormedText(request), thinking };
}

export function isThinking({ type }: Anthropic.ContentBlockParam): boolean {
  return type === 'thinking' || type === 'redacted_thinking';
}

export function imagesIn({ content }: Message): Anthropic.ImageBlockParam[] {
  return content
    .flatMap((block): { type: string }[] =>
      block.type === 'tool_result' && Array.isArray(block.content) ? block.content : [block],
    )
    .filter((block): block is Anthropic.ImageBlockParam => block.type === 'image');
}

/** Such a turn can't be sent whole, and a gap in the thinking is refused too. */
function endsInThinking({ content }: Message): boolean {
  const last = content.findLast(isNotBlank);
  return last !== undefined && isThinking(last);
}

function unsendableImages(messages: Message[], refused: Refused): Set<object> {
  const images = messages.flatMap(imagesIn);
  const tooLarge = (image: Anthropic.ImageBlockParam): boolean =>
    images.length > MANY_IMAGES && longestSide(image) > MAX_SIDE_AMONG_MANY;
  return new Set(images.filter((image) => refused.images.has(image) || tooLarge(image)));
}

function withoutImages(
  block: Anthropic.ContentBlockParam,
  leftOut: Set<object>,
): Anthropic.ContentBlockParam {
  const placeholder = imagePlaceholder('the API does not accept it in this conversation');
  if (leftOut.has(block)) return placeholder;
  if (block.type !== 'tool_result' || !Array.isArray(block.content)) return block;
  return { ...block, content: block.content.map((inner) => (leftOut.has(inner) ? placeholder : inner)) };
}

/** Some gateways number the calls of every reply from zero. Results follow their calls in order. */
function withUniqueIds(messages: Message[]): Message[] {
  const used = new Set<string>();
  const unanswered: string[] = [];
  return messages.map(({ role, content }) => ({
    role,
    content: content.map((block) => {
      if (block.type === 'tool_result') {
        return { ...block, tool_use_id: unanswered.shift() ?? block.tool_use_id };
      }
      if (block.type !== 'tool_use') return block;
      let { id } = block;
      while (used.has(id)) id += `_${used.size}`;
      used.add(id);
      unanswered.push(id);
      return { ...block, id };
    }),
  }));
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 16);
}
