import { readFileSync, writeFileSync } from 'node:fs';
import {
  type ApiRequest,
  call,
  lastResults,
  type Reply,
  resultText,
  type Script,
  say,
} from '../../test/support/stand-in-api.ts';
import { type Figure, interleave, type Rows } from '../measure.ts';
import { type Job, runOnce } from '../run.ts';
import { savedConversation } from '../saved.ts';
import { BIN, scratchFolder, tinyServer, withApi } from '../setting.ts';

const RUNS = 5;
const MUST = 12;

type JobOfSize = (size: number, env: Record<string, string>) => Job | Promise<Job>;

/** A size, and ten times that. A hundredth of it shows how much of each is only start-up. */
function grow(label: string, size: number, script: Script, jobOf: JobOfSize): Promise<Figure[]> {
  return withApi(script, async (env) => {
    const weighed = async (amount: number): Promise<Job> => ({
      env,
      ...(await jobOf(amount, env)),
      weigh: true,
    });
    const jobs = {
      least: await weighed(size / 100),
      small: await weighed(size),
      large: await weighed(size * 10),
    };
    const of = await interleave(jobs, RUNS);
    const figure = (what: string, field: 'ms' | 'peakMB', unit: string): Figure => {
      const [least, small, large] = [of('least')[field], of('small')[field], of('large')[field]];
      const detail = `${small.toFixed(0)} to ${large.toFixed(0)} ${unit}, of which ${least.toFixed(0)} is start-up`;
      return { work: what, value: large / small, unit: '×', must: MUST, detail };
    };
    return [figure(`${label}: time`, 'ms', 'ms'), figure('… peak memory', 'peakMB', 'MB')];
  });
}

/** The question is the size of the work. */
const sizeAsked = (request: ApiRequest): number => Number(resultText(request.messages[0] ?? {}));
const repeatTo = (length: number, piece: string): string => piece.repeat(Math.ceil(length / piece.length));

const SENTENCE = 'The **quick** brown `fox` jumps over *one* lazy dog, and [rests](https://example.com). ';
const CODE = 'const fox = jump(over, { lazy: dog });\n';

function streamed(shape: string, markdownOf: (length: number) => string): Promise<Figure[]> {
  const script = (request: ApiRequest): Reply => say(`${markdownOf(sizeAsked(request))}\n\nFINISHED`);
  return grow(`A 100 KB to a 1 MB reply on a terminal, as ${shape}`, 100_000, script, (length) => ({
    args: [BIN, '--', ...tinyServer()],
    typing: { 'Query: ': `${length}\r`, FINISHED: 'quit\r' },
    prints: 'FINISHED',
    // All of it was shown, and as rendered Markdown.
    verify: (output) =>
      output.split('fox').length === markdownOf(length).split('fox').length && !output.includes('**quick**'),
  }));
}

/** A home folder with a saved conversation, made by repeating the record of one real exchange. */
async function homeWith(exchanges: number, env: Record<string, string>): Promise<string> {
  const home = scratchFolder();
  const input = `${repeatTo(1000, SENTENCE)}\n`;
  await runOnce({ args: [BIN, '--', ...tinyServer()], home, env, input, prints: '1 messages' });
  const file = savedConversation(home);
  const [header, record = ''] = readFileSync(file, 'utf8').split('\n').filter(Boolean);
  const records = Array.from({ length: exchanges }, (_, index) =>
    JSON.stringify({ ...JSON.parse(record), id: `e${index}`, after: index > 0 ? `e${index - 1}` : null }),
  );
  writeFileSync(file, `${[header, ...records].join('\n')}\n`);
  return home;
}

const callThenQuote =
  (tool: string, textOf: (request: ApiRequest) => string) =>
  (request: ApiRequest): Reply => {
    const [result] = lastResults(request);
    return result ? say(`It said ${resultText(result).slice(0, 50)}`) : call(tool, { text: textOf(request) });
  };

export const growth: Rows = {
  'growth-tools': () =>
    grow(
      '100 to 1,000 tools with output schemas, `-p`',
      100,
      ({ tools = [] }) => say(`${tools.length} tools`),
      (typedTools) => ({
        args: [BIN, '-p', 'Count', '--', ...tinyServer({ typedTools })],
        prints: `${typedTools + 1} tools`,
      }),
    ),

  'growth-listing': () =>
    grow('The same tools, listed', 100, [], (typedTools) => ({
      args: [BIN, 'tools', '--', ...tinyServer({ typedTools })],
      prints: `measure_${typedTools}(`,
    })),

  'growth-result-call': () =>
    grow('A 2 to a 20 MB result, `call`', 2_000_000, [], (resultBytes) => ({
      args: [BIN, 'call', 'shout', 'text=end', '--', ...tinyServer({ resultBytes })],
      prints: 'END',
      verify: (output) => output.length > resultBytes,
    })),

  'growth-result-chat': () =>
    grow(
      'The same result, `-p`',
      2_000_000,
      callThenQuote('shout', () => 'end'),
      (resultBytes) => ({
        args: [BIN, '-p', 'Shout', '--', ...tinyServer({ resultBytes })],
        prints: 'It said xxxxxxxxxx',
      }),
    ),

  'growth-prose': () => streamed('prose', (length) => repeatTo(length, `${SENTENCE.repeat(4)}\n\n`)),
  'growth-line': () => streamed('one line', (length) => repeatTo(length, SENTENCE)),
  'growth-code': () => streamed('one code block', (length) => `\`\`\`js\n${repeatTo(length, CODE)}\`\`\``),

  'growth-input': () =>
    grow(
      '10 to 100 KB of streamed tool input',
      10_000,
      callThenQuote('measure_1', (request) => 'x'.repeat(sizeAsked(request))),
      (length) => ({
        args: [BIN, '-p', String(length), '--', ...tinyServer()],
        prints: `It said ${length} characters`,
      }),
    ),

  'growth-resume': () =>
    grow(
      'Resuming 100 to 1,000 exchanges, with one question',
      100,
      ({ messages }) => say(`${messages.length} messages`),
      async (exchanges, env) => ({
        args: [BIN, '--continue', '--no-save', '-p', 'Count', '--', ...tinyServer()],
        home: await homeWith(exchanges, env),
        prints: `${exchanges * 2 + 1} messages`,
      }),
    ),
};
