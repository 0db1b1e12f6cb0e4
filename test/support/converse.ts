import { type RunOptions, run, standIn } from './cli.ts';
import { type ApiOptions, type ApiRequest, lastResults, type Script, toolUse } from './stand-in-api.ts';

/** A whole piped chat with the built command. Any request that the API would refuse fails the test. */
export async function converse(
  args: string[],
  lines: string[],
  script: Script,
  { env, cwd, ...options }: ApiOptions & Omit<RunOptions, 'input'> = {},
) {
  const api = await standIn(script, options);
  const ended = await run(args, { cwd, env: { ...api.env, ...env }, input: `${lines.join('\n')}\n` });
  return { ...ended, api, requests: api.requests, results: (nth = 1) => lastResults(api.requests[nth]) };
}

/** One reply that calls each of these tools, with no arguments. */
export const callAll = (...names: string[]) => ({ content: names.map((name) => toolUse(name)) });

/** One word for each block of a request's history: its text, or else its type. */
export const outline = ({ messages }: ApiRequest): string[] =>
  messages.flatMap(({ content }) => [content].flat().map((block) => block.text ?? block.type));

export const timesIn = (text: string, part: string): number => text.split(part).length - 1;

/** As much of a PNG as says what it is and how large, in base64. */
export function png(width: number, height: number, padding = 0): string {
  const bytes = Buffer.alloc(33 + padding);
  bytes.write('89504e470d0a1a0a0000000d49484452', 'hex');
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes.toString('base64');
}
