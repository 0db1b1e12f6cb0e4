import { McpChatError } from '../base/errors.ts';
import type { DotenvFile } from './dotenv-file.ts';

/** The placeholder in .env.example, and similar ones from tutorials. */
const PLACEHOLDER = /^<?your[-_ ](api[-_ ])?key([-_ ]goes)?([-_ ]here)?>?$|^sk-ant-[\w-]*\.\.\.$/i;

/** What is wrong with a key. `fetch` would refuse some of these too, but would quote the key. */
export function keyFault(key: string): string | undefined {
  if (PLACEHOLDER.test(key)) return 'is still a placeholder, as in .env.example. Put your own key there';
  if (/^\$\{?[A-Z_]+\}?$/.test(key)) {
    return 'names a variable, which is not expanded. Put the key itself there';
  }
  if (/[‘’“”]/.test(key)) return 'has curly quotes in it. Remove them';
  if (/["'`]/.test(key)) return 'has a quote mark in it. Remove it, or close the quotes';
  if (/\s/.test(key)) return 'has a space or a line break in it. Paste the key again, in one piece';
  if (/[^!-~]/.test(key)) return 'has an invisible or non-ASCII character in it. Paste the key again';
  return undefined;
}

/** Throws if a line of the file tries to set `name`, which is known to be unset. */
export function refuseMiswritten(name: string, file: DotenvFile): void {
  const mention = new RegExp(`\\b${name.replaceAll('_', '[-_ ]')}\\b`, 'i');
  for (const [index, line] of file.text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|;|\/\/)/.test(line)) continue;
    const [target = ''] = line.split(/[=#]/, 1);
    const written = mention.exec(target)?.[0];
    const fail = (fault: string): McpChatError =>
      new McpChatError('config', `${file.path}:${index + 1}: ${fault}. Write it as ${name}=VALUE`);
    if (written === name) throw fail("this line can't be read");
    if (written) throw fail(`${written} is not read, since letter case and spelling must match`);
    if (name === 'ANTHROPIC_API_KEY' && /^\W*sk-ant-/.test(target))
      throw fail('this key has no name before it');
  }
}
