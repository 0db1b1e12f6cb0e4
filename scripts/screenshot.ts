// Draws docs/screenshot.svg from a run of the built command, with stand-ins for Claude and the weather service:
//   npm run build && npx tsx scripts/screenshot.ts

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { spawn } from '@lydell/node-pty';
import xterm, { type Terminal } from '@xterm/headless';
import { call, say, startApi } from '../test/support/stand-in-api.ts';
import { startNws } from '../test/support/stand-in-nws.ts';
import { toSvg } from './screenshot/svg.ts';

const BIN = process.env.MCP_CHAT_TEST_BIN ?? fileURLToPath(new URL('../dist/cli/bin.js', import.meta.url));
const PICTURE = new URL('../docs/screenshot.svg', import.meta.url);
const SIZE = { cols: 80, rows: 40 };
const TIMEOUT_MS = 20_000;

const CAPTION = "A real run of mcp-chat. The model's replies and the weather data are scripted.";
const QUESTION = 'Do I need a jacket in Sacramento?';
const ANSWER = `Not during the day, but **take one for the evening**.

| When | Temperature | Sky | Wind |
|---|--:|---|---|
| Today | 75 °F | Sunny | West, 5 mph |
| Tonight | 52 °F | Clear | Calm |

It cools by 23 degrees overnight, so a *light* one will do.`;

/** Waits until the cursor is at an empty prompt below `row`. Returns the prompt's row. */
async function nextPrompt({ buffer }: Terminal, row: number): Promise<number> {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(20)) {
    const { cursorY } = buffer.active;
    if (cursorY > row && buffer.active.getLine(cursorY)?.translateToString().trim() === 'Query:')
      return cursorY;
  }
  throw new Error('The prompt did not come. Has the command been built?');
}

const api = await startApi([call('get_forecast', { latitude: 38.58, longitude: -121.49 }), say(ANSWER)]);
const nws = await startNws();
const home = mkdtempSync(join(tmpdir(), 'mcp-chat-'));
const screen = new xterm.Terminal({ ...SIZE, allowProposedApi: true });
const chat = spawn(process.execPath, [BIN, '--demo', '--no-save'], {
  ...SIZE,
  name: 'xterm-256color',
  cwd: home,
  env: { ...api.env, HOME: home, NWS_BASE_URL: nws.url },
});
chat.onData((data) => screen.write(data));

try {
  const firstPrompt = await nextPrompt(screen, 0);
  chat.write(`${QUESTION}\r`);
  await nextPrompt(screen, firstPrompt);
  writeFileSync(PICTURE, toSvg(screen, { title: 'mcp-chat --demo', caption: CAPTION }));
} finally {
  chat.kill();
  await Promise.all([api.close(), nws.close()]);
  rmSync(home, { recursive: true, force: true });
}
