import type { OtherPart, Part } from '../../base/content.ts';
import { formatBytes } from '../../base/text.ts';

/** Text as it is. Anything else is described, never dumped. */
export function showParts(parts: Part[]): string | undefined {
  if (parts.length === 0) return undefined;
  return parts
    .map((part) => (part.kind === 'text' ? part.text.replace(/\r?\n$/, '') : describePart(part)))
    .join('\n');
}

export function describePart({ type, mimeType, uri, base64 }: OtherPart): string {
  const size = base64 !== undefined && formatBytes(Buffer.byteLength(base64, 'base64'));
  const facts = [uri, mimeType, size].filter(Boolean).join(', ');
  return facts ? `[${type}: ${facts}]` : `[${type}]`;
}
