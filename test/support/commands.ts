import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { BIN, cleanEnvironment, type RunOptions, scratchFolder, withoutWaitingNotice } from './cli.ts';

/** A scratch folder with these files in it. An object is written as JSON. */
export function folderWith(files: Record<string, string | object>) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}

/** The options that name these servers, by way of a config file. */
export function configOf(mcpServers: object) {
  return ['--config', join(folderWith({ 'servers.json': { mcpServers } }), 'servers.json')];
}

/** Runs a line in a real shell, as a user who has `mcp-chat` on PATH would. */
export function paste(line: string, { env, cwd = scratchFolder(), input = '' }: RunOptions = {}) {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'mcp-chat'), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, {
    mode: 0o755,
  });
  const options = { cwd, env: cleanEnvironment(cwd, { PATH: bin + delimiter + process.env.PATH, ...env }) };
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    const { stdin } = execFile('sh', ['-c', line], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr: withoutWaitingNotice(stderr) }),
    );
    stdin.on('error', () => {}).end(input);
  });
}

export const lastLine = (text: string) => text.trimEnd().split('\n').at(-1).trim();

export const jsonLines = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

export function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
