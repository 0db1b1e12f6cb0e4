import type Anthropic from '@anthropic-ai/sdk';
import { count } from '../base/text.ts';

/** The most that any model takes in one request. */
const MAX_PAGES = 600;

export function isPdf(bytes: Buffer): boolean {
  return bytes.toString('latin1', 0, 5) === '%PDF-';
}

/** Why the API would refuse this PDF, as far as can be told without parsing it. */
export function pdfFault(bytes: Buffer): string | undefined {
  const source = bytes.toString('latin1');
  if (/\/Encrypt\s*(\d+\s+\d+\s+R|<<)/.test(source)) return 'it is encrypted';
  const pages = pagesIn(source);
  return pages > MAX_PAGES ? `it has ${count(pages, 'page')}, and the limit is ${MAX_PAGES}` : undefined;
}

export function pdfBlock(bytes: Buffer, title: string | undefined): Anthropic.DocumentBlockParam {
  const source = { type: 'base64', media_type: 'application/pdf', data: bytes.toString('base64') } as const;
  return { type: 'document', source, ...(title && { title }) };
}

/** A PDF may compress its list of pages. It then counts as one page, and the API is left to count. */
export function pagesIn(source: string): number {
  return source.match(/\/Type\s*\/Page\b/g)?.length ?? 1;
}
