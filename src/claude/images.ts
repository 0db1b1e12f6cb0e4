import type Anthropic from '@anthropic-ai/sdk';
import { imageDimensionsFromData } from 'image-dimensions';

const MAX_BASE64_BYTES = 10 * 1024 * 1024;
const MAX_SIDE = 8000;
const ACCEPTED_TYPES = ['png', 'jpeg', 'gif', 'webp'] as const;

export type Image = { block: Anthropic.ImageBlockParam; mediaType: string } | { fault: string };

/** An image block with the type that its bytes have, whatever its label. Returns nothing for other data. */
export function readImage(bytes: Buffer): Image | undefined {
  const found = measure(bytes);
  const type = ACCEPTED_TYPES.find((accepted) => accepted === found?.type);
  if (!found || !type || found.width === 0 || found.height === 0) return undefined;
  if (Math.max(found.width, found.height) > MAX_SIDE) {
    return { fault: `${found.width}×${found.height} px is over ${MAX_SIDE} px a side` };
  }
  // It is encoded again, since the API takes neither line breaks nor the URL-safe alphabet.
  const data = bytes.toString('base64');
  if (data.length > MAX_BASE64_BYTES) return { fault: 'it is over 10 MiB as base64' };
  const source = { type: 'base64', media_type: `image/${type}`, data } as const;
  return { block: { type: 'image', source }, mediaType: source.media_type };
}

/** Measuring decodes the whole image, and every request asks about every image. */
const sides = new WeakMap<object, number>();

export function longestSide({ source }: Anthropic.ImageBlockParam): number {
  if (source.type === 'base64' && !sides.has(source)) {
    const found = measure(Buffer.from(source.data, 'base64'));
    sides.set(source, found ? Math.max(found.width, found.height) : 0);
  }
  return sides.get(source) ?? 0;
}

function measure(bytes: Buffer): ReturnType<typeof imageDimensionsFromData> {
  try {
    return imageDimensionsFromData(bytes);
  } catch {
    // The library reads past the end of some truncated files.
    return undefined;
  }
}
