import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** The file of the one conversation that was held in this home folder. */
export function savedConversation(home: string): string {
  const [file, ...others] = readdirSync(home, { recursive: true, encoding: 'utf8' }).filter((path) =>
    /conversations.*\.jsonl$/.test(path),
  );
  if (!file || others.length > 0) throw new Error(`Expected one saved conversation in ${home}.`);
  return join(home, file);
}
