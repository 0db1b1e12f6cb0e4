import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { spawn } from '@lydell/node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, cleanEnvironment, scratchFolder } from '../support/cli.ts';
import { scriptedServer } from '../support/scripted-server.ts';

const PAGE = 'http://127.0.0.1:9/confirm?a=1&b=2';

test.runIf(process.platform === 'linux')(
  'the bundle opens a page with the xdg-open that it ships',
  async () => {
    const cwd = scratchFolder();
    const [browser, opened] = [join(cwd, 'browser'), join(cwd, 'opened')];
    writeFileSync(browser, `#!/bin/sh\nprintf %s "$1" > "${opened}"\n`, { mode: 0o755 });
    writeFileSync(join(cwd, 'xdg-open'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    const request = JSON.stringify({ mode: 'url', url: PAGE, message: 'Confirm', elicitationId: 'one' });
    const server = scriptedServer(
      `{ tools: { go: { run: () => ask('elicitation/create', ${request}).then(() => SILENT) } } }`,
    );
    const env = cleanEnvironment(cwd, { BROWSER: browser, PATH: `${cwd}:${process.env.PATH}` });

    const terminal = spawn(process.execPath, [BIN, 'call', 'go', ...server.argv], { cwd, env });
    const exited = new Promise((resolve) => terminal.onExit(resolve));
    onTestFinished(async () => {
      terminal.kill();
      await exited;
    });
    let shown = '';
    terminal.onData((data) => {
      shown += data;
    });
    await expect.poll(() => shown).toContain('Open it in your browser?');
    terminal.write('yes\r');

    await expect.poll(() => existsSync(opened) && readFileSync(opened, 'utf8')).toBe(PAGE);
  },
);
