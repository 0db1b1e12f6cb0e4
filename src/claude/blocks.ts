import type Anthropic from '@anthropic-ai/sdk';
import { cutNote, type OtherPart, type Part } from '../base/content.ts';
import { count, cut, excerpt } from '../base/text.ts';
import { imagePlaceholder, readImage } from './images.ts';

export type Block = Anthropic.TextBlockParam | Anthropic.ImageBlockParam;

/** These keep one result from filling a request, which may have 32 MB. */
const MAX_IMAGES = 100;
const MAX_IMAGE_BYTES = 20 * 1024 * 1024;

export interface Converted {
  blocks: Block[];
  /** What we had to change or leave out, for the server's author. */
  warnings: string[];
}

/** What the model gets for the parts of a result, a resource or a prompt. An error may hold text alone. */
export function toBlocks(parts: Part[], maxChars: number, isError = false): Converted {
  const warnings = new Set<string>();
  let images = 0;
  let imageBytes = 0;

  function leaveOut(fault: string): Block {
    warnings.add(`An image was not sent to the model: ${fault}.`);
    return imagePlaceholder(fault);
  }

  function convert(part: Part): Block {
    if (part.kind === 'text') {
      if (!part.text.isWellFormed()) warnings.add('Half of a surrogate pair was replaced for the model.');
      return { type: 'text', text: part.text };
    }
    const mayBeImage = part.type === 'image' || part.type === 'resource';
    const image = mayBeImage && part.base64 ? readImage(part.base64) : undefined;
    if (!image) {
      if (part.type === 'image') {
        warnings.add('An image was not sent to the model: it is not PNG, JPEG, GIF or WebP.');
      }
      return unsupported(part);
    }
    if ('fault' in image) return leaveOut(image.fault);
    if (isError) return leaveOut('an error can hold text alone');
    imageBytes += image.size;
    if (++images > MAX_IMAGES || imageBytes > MAX_IMAGE_BYTES) return leaveOut('the result has too many');
    if (part.mimeType !== image.mediaType) {
      warnings.add(
        `An image labelled ${excerpt(part.mimeType ?? 'with no type', 100)} is really ${image.mediaType}.`,
      );
    }
    return image.block;
  }

  const { blocks, charsLeftOut } = capText(parts.map(convert).filter(isNotBlank), maxChars);
  if (charsLeftOut > 0) {
    blocks.push({ type: 'text', text: cutNote(charsLeftOut) });
    warnings.add(`The model's copy was cut to ${count(maxChars, 'character')} (--max-result-chars).`);
  }
  if (isError && blocks.length === 0) {
    blocks.push({ type: 'text', text: 'The tool failed and gave no reason.' });
  }
  return { blocks, warnings: [...warnings] };
}

export function isNotBlank(block: { type: string; text?: string }): boolean {
  // Beyond JavaScript's white space, these count as such in other languages.
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
  return block.type !== 'text' || /[^\s\x1c-\x1f\x85]/.test(block.text ?? '');
}

function unsupported({ type, uri }: OtherPart): Block {
  const note = `[unsupported result type: ${excerpt(type, 100)}]`;
  return { type: 'text', text: uri ? `${note} ${uri}` : note };
}

function capText(all: Block[], maxChars: number): { blocks: Block[]; charsLeftOut: number } {
  let room = maxChars;
  let charsLeftOut = 0;
  const blocks = all.map((block) => {
    if (block.type !== 'text') return block;
    const kept = cut(block.text, room);
    room = Math.max(0, room - block.text.length);
    charsLeftOut += block.text.length - kept.length;
    // A copy, because a slice would keep the whole of a huge result alive for as long as the conversation.
    return { ...block, text: Buffer.from(kept).toString() };
  });
  return { blocks: blocks.filter(isNotBlank), charsLeftOut };
}
