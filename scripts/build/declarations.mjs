import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** tsc declares every file that the library runs. Only those that its types lead to are kept. */
export function writeDeclarations(outdir) {
  const all = mkdtempSync(join(tmpdir(), 'mcp-chat-types-'));
  try {
    const tsc = ['node_modules/typescript/bin/tsc', '--project', 'tsconfig.build.json', '--outDir', all];
    execFileSync(process.execPath, tsc, { stdio: ['ignore', process.stderr, process.stderr] });
    const needed = new Set(['index.d.ts']);
    for (const file of needed) {
      cpSync(join(all, file), join(outdir, file));
      for (const [, path] of readFileSync(join(all, file), 'utf8').matchAll(/['"](\.[^'"]*)\.ts['"]/g)) {
        needed.add(join(dirname(file), `${path}.d.ts`));
      }
    }
  } finally {
    rmSync(all, { recursive: true });
  }
}
