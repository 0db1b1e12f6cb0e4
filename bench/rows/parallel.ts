import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type ApiRequest,
  lastResults,
  type Reply,
  resultText,
  say,
  toolUse,
} from '../../test/support/stand-in-api.ts';
import { interleave, type Rows, timeRatio } from '../measure.ts';
import type { Job } from '../run.ts';
import { BIN, scratchFolder, tinyServer, withApi } from '../setting.ts';

const RUNS = 11;
const WORDS = ['one', 'two', 'three', 'four', 'five'];

/** Makes one call for each of the words in the question, and quotes the results. */
function shoutEach(request: ApiRequest): Reply {
  const results = lastResults(request);
  if (results.length > 0) return say(results.map(resultText).join(' '));
  const words = resultText(request.messages[0] ?? {}).split(' ');
  return { content: words.map((text) => toolUse('shout', { text })) };
}

function askToShout(words: string[], env: Record<string, string>): Job {
  const question = words.join(' ');
  return {
    args: [BIN, '-p', question, '--', ...tinyServer({ callMs: 500 })],
    env,
    prints: question.toUpperCase(),
  };
}

function listSlowServers(names: string[]): Job {
  const [command, ...args] = tinyServer({ startMs: 500 });
  const config = join(scratchFolder(), 'servers.json');
  const mcpServers = Object.fromEntries(names.map((name) => [name, { command, args }]));
  writeFileSync(config, JSON.stringify({ mcpServers }));
  return {
    args: [BIN, 'tools', '--config', config],
    prints: 'shout',
    verify: (output) => output.split('shout(').length === names.length + 1,
  };
}

export const parallel: Rows = {
  'parallel-calls': () =>
    withApi(shoutEach, async (env) => {
      const of = await interleave({ five: askToShout(WORDS, env), one: askToShout(['one'], env) }, RUNS);
      const work = 'Five 500 ms calls in one reply, × one';
      return [{ work, ...timeRatio(of('five').ms, of('one').ms), must: 1.15, aim: 1.02 }];
    }),

  async 'parallel-servers'() {
    const of = await interleave({ five: listSlowServers(WORDS), one: listSlowServers(['one']) }, RUNS);
    const work = 'Five servers that each take 500 ms to start, × one';
    return [{ work, ...timeRatio(of('five').ms, of('one').ms), must: 1.5, aim: 1.1 }];
  },
};
