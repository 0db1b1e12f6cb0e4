import { join } from 'node:path';
import { call, lastResults, resultText, say } from '../../test/support/stand-in-api.ts';
import { type Figure, interleave, type Rows, timeRatio } from '../measure.ts';
import { peerJobs, type Work } from '../peers.ts';
import type { Job, Sample } from '../run.ts';
import { BIN, program, ROOT, tinyServer, withApi } from '../setting.ts';

const RUNS = 21;
const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const LIST_TINY: Work = { server: tinyServer(), prints: 'measure_1' };

interface Race {
  ours: Sample;
  floor: Sample;
  peers: [name: string, Sample][];
}

async function race(work: Work, weigh = false): Promise<Race> {
  const { server, call, prints } = work;
  const request = call
    ? ['tools/call', JSON.stringify({ name: call.tool, arguments: { text: call.text } })]
    : ['tools/list', '{}'];
  const peers = peerJobs(work);
  const jobs: Record<string, Job> = {
    ours: { args: [BIN, ...(call ? ['call', call.tool, `text=${call.text}`] : []), '--', ...server], prints },
    floor: { args: [program('floor.mjs'), ...request, ...server], prints },
    ...peers,
  };
  for (const job of Object.values(jobs)) job.weigh = weigh;
  const of = await interleave(jobs, weigh ? 5 : RUNS);
  return { ours: of('ours'), floor: of('floor'), peers: Object.keys(peers).map((name) => [name, of(name)]) };
}

async function againstFloor(label: string, work: Work, must: number, aim?: number): Promise<Figure[]> {
  const { ours, floor, peers } = await race(work);
  return [
    { work: `${label}, × floor`, ...timeRatio(ours.ms, floor.ms), must, aim },
    // Waiting for a server to leave takes both clients as long, which flatters the ratio.
    { work: '… until it is printed', ...timeRatio(ours.printedMs, floor.printedMs) },
    ...peers.map(([name, { ms }]) => ({ work: `… by ${name}`, ...timeRatio(ms, floor.ms) })),
  ];
}

export const startUp: Rows = {
  'list-tiny': () => againstFloor("List a tiny server's tools", LIST_TINY, 1.9, 1.4),

  'list-everything': () => {
    const work = { server: [process.execPath, EVERYTHING], prints: 'trigger-long-running-operation' };
    return againstFloor("List server-everything's tools", work, 1.15, 1.05);
  },

  async memory() {
    const { ours, floor, peers } = await race(LIST_TINY, true);
    const detail = `the floor takes ${floor.peakMB.toFixed(1)} MB`;
    return [
      {
        work: 'Peak memory, listing the tiny server',
        value: ours.peakMB,
        unit: ' MB',
        must: 65,
        aim: 55,
        detail,
      },
      ...peers.map(
        ([name, { peakMB }]): Figure => ({ work: `… by ${name}`, value: peakMB, unit: ' MB', detail: '' }),
      ),
    ];
  },

  'call-plain': () => {
    const work = { server: tinyServer(), call: { tool: 'shout', text: 'hello' }, prints: 'HELLO' };
    return againstFloor('`call` one tool', work, 3, 1.7);
  },

  'call-checked': () => {
    const work = { server: tinyServer(), call: { tool: 'measure_1', text: 'hello' }, prints: 'characters' };
    return againstFloor('`call` one with an output schema, which the floor does not check', work, 3);
  },

  question: () =>
    withApi(
      (request) => {
        const [result] = lastResults(request);
        return result ? say(`It said ${resultText(result)}`) : call('shout', { text: 'hello' });
      },
      async (env) => {
        const common = { env, prints: 'It said HELLO' };
        const jobs = {
          ours: { ...common, args: [BIN, '-p', 'Shout', '--', ...tinyServer()] },
          plain: { ...common, args: [program('plain-sdks.mjs'), 'Shout', ...tinyServer()] },
        };
        const of = await interleave(jobs, RUNS);
        const work = '`-p` with one tool round, × plain imports of the same SDKs';
        return [{ work, ...timeRatio(of('ours').ms, of('plain').ms), must: 0.6, aim: 0.4 }];
      },
    ),
};
