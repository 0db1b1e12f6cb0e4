import type Anthropic from '@anthropic-ai/sdk';
import { imageDimensionsFromData } from 'image-dimensions';

const MAX_BASE64_BYTES = 10 * 1024 * 1024;
const MAX_SIDE = 8000;
/** In a request with more images than this, the API holds each to a smaller side. */
export const MANY_IMAGES = 20;
export const MAX_SIDE_AMONG_MANY = 2000;

const ACCEPTED_TYPES = ['png', 'jpeg', 'gif', 'webp'] as const;

export type Image = { block: Anthropic.ImageBlockParam; size: number; mediaType: string } | { fault: string };

/** An image block labelled by its bytes, whatever it was called. Gives nothing for other data. */
export function readImage(base64: string): Image | undefined {
  const bytes = Buffer.from(base64.replace(/^data:[^,]*,/, ''), 'base64');
  const found = measure(bytes);
  const type = ACCEPTED_TYPES.find((accepted) => accepted === found?.type);
  if (!found || !type || found.width === 0 || found.height === 0) return undefined;
  if (Math.max(found.width, found.height) > MAX_SIDE) {
    return { fault: `${found.width}×${found.height} px is over ${MAX_SIDE} px a side` };
  }
  // Encoded afresh, since the API takes neither line breaks nor the URL-safe alphabet.
  const data = bytes.toString('base64');
  if (data.length > MAX_BASE64_BYTES) return { fault: 'it is over 10 MiB as base64' };
  const source = { type: 'base64', media_type: `image/${type}`, data } as const;
  return { block: { type: 'image', source }, size: data.length, mediaType: source.media_type };
}

export function longestSide({ source }: Anthropic.ImageBlockParam): number {
  const found = source.type === 'base64' ? measure(Buffer.from(source.data, 'base64')) : undefined;
  return found ? Math.max(found.width, found.height) : 0;
}

export function imagePlaceholder(fault: string): Anthropic.TextBlockParam {
  return { type: 'text', text: `[image left out: ${fault}]` };
}

function measure(bytes: Buffer): ReturnType<typeof imageDimensionsFromData> {
  try {
    return imageDimensionsFromData(bytes);
  } catch {
    // It reads past the end of some truncated files.
    return undefined;
  }
}
