import { isMedia, type Media, mediaIn } from './media.ts';
import { isThinking, type ModelInput, type Request } from './request.ts';

/** Something that a request can do without. */
export type Fallback =
  | { without: 'caching' | 'thinking-field' | 'effort' | 'earlier-thinking' | 'all-tools'; warning?: string }
  | { without: 'tool'; alias: string; position: number; reason: string }
  | { without: 'media'; blocks: Media[]; warning: string };

/** What the API said when it refused a request. */
export interface ApiRefusal {
  message: string;
  code?: string;
  /** The places of the blocks at fault, such as `messages.2.content.0`. */
  paths: string[];
}

const MEDIA_CODE = /^(image|media)_/;
const IMAGE_WORDS = /\b(images?|image_url|vision)\b/i;
const PDF_WORDS = /\b(documents?|pdfs?)\b/i;
const MEDIA_WORDS = /\b(media|media_type|multimodal|only text)\b/i;

/** What may cure a refusal, the likeliest first. Each takes something out of the request. */
export function fallbacksFor(refusal: ApiRefusal, request: Request, input: ModelInput): Fallback[] {
  const { message: said, code, paths } = refusal;
  // Codes and paths are exact, so the words are read only when there are none.
  const places = paths.length > 0 ? paths : (said.match(/\bmessages(\.\d+\.content)+\.\d+/g) ?? []);
  const blamed = places.map((path) => blockAt(path, request));
  const media = blamed.filter((block) => block !== undefined).filter(isMedia);
  if (media.length > 0) return [withoutMedia(media, said)];
  if (code !== undefined && MEDIA_CODE.test(code)) return mediaFallbacks(request, said, () => true);

  const position = Number(/\btools[.[](\d+)/.exec(said)?.[1]);
  const tool = request.tools?.[position] && input.tools[position];
  if (tool) return [{ without: 'tool', alias: tool.name, position, reason: said }];

  const fallbacks: Fallback[] = [];
  if (request.cache_control && said.includes('cache_control')) {
    const warning = 'This endpoint refuses cache_control, so we go on without prompt caching.';
    fallbacks.push({ without: 'caching', warning });
  }
  if (request.output_config && /\beffort\b|output_config|reasoning_effort/i.test(said)) {
    const warning = `${input.model} refuses the effort ${input.effort}, so we go on without it.`;
    fallbacks.push({ without: 'effort', warning });
  }
  const sendsThinking = request.messages.some(({ content }) => content.some(isThinking));
  if (
    sendsThinking &&
    /thinking.? block|signature|different conversation|messages\.\S*thinking/i.test(said)
  ) {
    fallbacks.push({ without: 'earlier-thinking' });
  }
  if (request.thinking && /thinking/i.test(said)) {
    const warning = 'This model or endpoint refuses the thinking field, so we go on without it.';
    fallbacks.push({ without: 'thinking-field', warning });
  }
  if (code !== undefined || blamed.some((block) => block && block.type !== 'tool_result')) return fallbacks;
  const isNamed = ({ type }: Media): boolean =>
    MEDIA_WORDS.test(said) || (type === 'image' ? IMAGE_WORDS : PDF_WORDS).test(said);
  return [...fallbacks, ...mediaFallbacks(request, said, isNamed)];
}

/** The newest are likeliest to be at fault. After a change of model, it may be all of them. */
function mediaFallbacks(request: Request, said: string, isSuspect: (block: Media) => boolean): Fallback[] {
  const byMessage = request.messages
    .map((message) => mediaIn(message).filter(isSuspect))
    .filter((blocks) => blocks.length > 0);
  const choices = [...byMessage.slice(-1), ...(byMessage.length > 1 ? [byMessage.flat()] : [])];
  return choices.map((blocks) => withoutMedia(blocks, said));
}

function withoutMedia(blocks: Media[], said: string): Fallback {
  const [first, second] = blocks;
  const one = first?.type === 'image' ? 'an image' : 'a PDF';
  const what = second
    ? `${blocks.length} images or PDFs, so we go on without them`
    : `${one}, so we go on without it`;
  return { without: 'media', blocks, warning: `The API refused ${what}: ${said}` };
}

function blockAt(path: string, request: Request): { type: string } | undefined {
  const [message = -1, outer = -1, inner] = path.match(/\d+/g)?.map(Number) ?? [];
  const block = request.messages[message]?.content[outer];
  if (inner === undefined || block?.type !== 'tool_result') return block;
  return Array.isArray(block.content) ? block.content[inner] : undefined;
}
