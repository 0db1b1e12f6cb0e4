import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { scratchFolder } from './cli.ts';

/**
 * A browser that only notes what it is asked to open. On Linux the `open` package runs its own
 * xdg-open, which with no display goes by BROWSER. Otherwise it takes xdg-open or open from the PATH.
 */
export function fakeBrowser() {
  const folder = scratchFolder();
  const log = join(folder, 'opened');
  writeFileSync(log, '');
  for (const name of ['browser', 'xdg-open', 'open']) {
    writeFileSync(join(folder, name), `#!/bin/sh\nprintf '%s\\n' "$@" >> '${log}'\n`, { mode: 0o755 });
  }
  return {
    env: { BROWSER: join(folder, 'browser'), PATH: folder + delimiter + process.env.PATH },
    opened: () => readFileSync(log, 'utf8').split('\n').filter(Boolean),
  };
}
