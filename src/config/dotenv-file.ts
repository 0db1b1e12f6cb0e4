import { readTextFile } from './text-file.ts';

export const MAX_DOTENV_BYTES = 1_000_000;

export interface DotenvFile {
  path: string;
  values: Record<string, string>;
  /** dotenv skips a line that it can't parse, so only the text can tell why a variable is missing. */
  text: string;
}

export async function readDotenvFile(path: string): Promise<DotenvFile> {
  const text = await readTextFile(path, MAX_DOTENV_BYTES);
  const { default: dotenv } = await import('dotenv');
  // `parse` neither logs nor touches process.env. Without `fast`, blank lines take quadratic time.
  return { path, text, values: dotenv.parse(text, { fast: true }) };
}

export async function readDotenv(path: string): Promise<Record<string, string>> {
  return (await readDotenvFile(path)).values;
}
