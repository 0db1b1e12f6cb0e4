import type { OtherPart } from '../base/content.ts';
import { decodeText } from '../base/text.ts';

const DATA_URL_START = /^data:[^,]*;base64,/;

/** Some servers send a whole `data:` URL where MCP asks for base64. */
export function bytesOf(base64: string): Buffer {
  return Buffer.from(base64.replace(DATA_URL_START, ''), 'base64');
}

/** The text of a blob that is really text, such as CSV, JSON or SVG. Returns nothing for binary data. */
export function textIn({ base64 = '', mimeType = '' }: OtherPart, bytes: Buffer): string | undefined {
  const wasNeverEncoded = /[^\w+/=\s-]/.test(base64.replace(DATA_URL_START, ''));
  const charset = /;\s*charset="?([\w-]+)/i.exec(mimeType)?.[1];
  const text = wasNeverEncoded ? base64 : decodeText(bytes, charset);
  // Logs hold tabs, line breaks, bells and escape sequences, but none of these.
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
  return text === undefined || /[\0-\x06\x0e-\x1a]/.test(text) ? undefined : text;
}
