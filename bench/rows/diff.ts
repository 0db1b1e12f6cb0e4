import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { interleave, type Rows, timeRatio } from '../measure.ts';
import type { Job } from '../run.ts';
import { BIN, ROOT, scratchFolder, tinyServer } from '../setting.ts';

interface ListedTool {
  name: string;
  description: string;
  inputSchema: { properties?: object; required?: string[] };
}

const RUNS = 9;

/** The real tools of two reference servers. */
function realTools(): ListedTool[] {
  const home = scratchFolder();
  return ['filesystem', 'everything'].flatMap((name) => {
    const script = join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
    const args = [
      BIN,
      'tools',
      '--json',
      '--',
      process.execPath,
      script,
      ...(name === 'filesystem' ? [home] : []),
    ];
    const env = { PATH: process.env.PATH, HOME: home };
    return JSON.parse(execFileSync(process.execPath, args, { cwd: home, env, encoding: 'utf8' })).tools;
  });
}

/** A release that touches every tool: new words and a new draft for all, and a new parameter for every third. */
function released(tool: ListedTool, index: number): object {
  const { properties, required = [] } = tool.inputSchema;
  const added = index % 3 === 0 && {
    properties: { ...properties, workspace: { type: 'string' } },
    required: [...required, 'workspace'],
  };
  return {
    ...tool,
    description: `${tool.description} It was revised for ${tool.name}.`,
    inputSchema: { ...tool.inputSchema, $schema: undefined, ...added },
  };
}

function diffOf(tools: ListedTool[], ...options: string[]): Job {
  const folder = scratchFolder();
  const files = [tools, tools.map(released)].map((list, index) => {
    const file = join(folder, `${index}.json`);
    writeFileSync(file, JSON.stringify({ tools: list }));
    return file;
  });
  const breaks = Math.ceil(tools.length / 3);
  return {
    args: [BIN, 'diff', ...options, ...files],
    exitCode: 1,
    prints: `${breaks} breaking changes`,
    verify: (output) => output.includes(options.length > 0 ? '"example"' : 'is now refused'),
  };
}

export const diff: Rows = {
  async diff() {
    const call = {
      args: [BIN, 'call', 'measure_1', 'text=a', '--', ...tinyServer()],
      prints: '1 characters',
    };
    const tools = realTools();
    const of = await interleave({ call, diff: diffOf(tools) }, RUNS);
    const work = `\`diff\` of two releases of ${tools.length} real tools, × one \`call\``;
    return [{ work, ...timeRatio(of('diff').ms, of('call').ms), must: 1.5 }];
  },

  async 'growth-diff'() {
    const real = realTools();
    const copies = (total: number): ListedTool[] =>
      Array.from({ length: Math.ceil(total / real.length) }, (_, copy) =>
        real.map((tool) => ({ ...tool, name: `${tool.name}_${copy}` })),
      )
        .flat()
        .slice(0, total);
    const of = await interleave(
      { small: diffOf(copies(100), '--json'), large: diffOf(copies(1000), '--json') },
      3,
    );
    return [
      {
        work: '100 to 1,000 changed tools, `diff --json`',
        ...timeRatio(of('large').ms, of('small').ms),
        must: 12,
      },
    ];
  },
};
