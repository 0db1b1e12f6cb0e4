import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  type ApiRequest,
  call,
  lastResults,
  type Reply,
  resultText,
  say,
} from '../../test/support/stand-in-api.ts';
import type { Figure, Rows } from '../measure.ts';
import { runOnce } from '../run.ts';
import { savedConversation } from '../saved.ts';
import { BIN, program, scratchFolder, tinyServer, withApi } from '../setting.ts';

const REQUESTS_PER_EXCHANGE = 2;
/** Connections come and go with their timers. What leaks once an exchange would add 180. */
const SLACK = 5;

type Census = Record<'bytes' | 'listeners' | 'timers', number>;

function shoutOnce(request: ApiRequest): Reply {
  const [result] = lastResults(request);
  return result ? say(`${resultText(result)} ${request.messages.length}`) : call('shout', { text: 'hello' });
}

/** Holds a chat with a tool call in each exchange, and takes stock in the last. */
async function chatFor(exchanges: number, env: Record<string, string>): Promise<Census> {
  const home = scratchFolder();
  const file = join(home, 'census');
  await runOnce({
    args: ['--expose-gc', '--require', program('census.cjs'), BIN, '--', ...tinyServer()],
    home,
    env: { ...env, CENSUS_FILE: file, CENSUS_EVERY: String(exchanges * REQUESTS_PER_EXCHANGE) },
    input: 'Shout\n'.repeat(exchanges),
    prints: `HELLO ${exchanges * 4 - 1}\n`,
  });
  return { ...JSON.parse(readFileSync(file, 'utf8')), bytes: statSync(savedConversation(home)).size };
}

export const longChat: Rows = {
  'long-chat': () =>
    withApi(shoutOnce, async (env) => {
      const [short, long] = [await chatFor(20, env), await chatFor(200, env)];
      const detail = (what: keyof Census): string => `${short[what]} to ${long[what]}`;
      const gained = (what: keyof Census): Figure => ({
        work: `… ${what} gained`,
        value: long[what] - short[what],
        unit: '',
        must: SLACK,
        aim: 0,
        detail: detail(what),
      });
      const work = '20 to 200 exchanges: bytes saved';
      return [
        { work, value: long.bytes / short.bytes, unit: '×', must: 12, detail: detail('bytes') },
        gained('listeners'),
        gained('timers'),
      ];
    }),
};
