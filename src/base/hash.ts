import { createHash } from 'node:crypto';

/** The first hex digits of a text's SHA-256. Stored files are named by it, so it must not change. */
export function shortHash(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
