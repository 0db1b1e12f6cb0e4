import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

export interface InteropServer {
  name: string;
  /** The program that builds it. */
  toolchain: string;
  /** What `check` rightly finds in the 2025-11-25 era. */
  legacyFaults?: string[];
  /** Installs and builds into `folder`, and returns the command that launches it from there. */
  build(folder: string, source: string): string[];
}

const execute = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, stdio: ['ignore', 'inherit', 'inherit'] });

function inVirtualEnvironment(folder: string, source: string): string[] {
  execute(folder, 'python3', '-m', 'venv', '.');
  execute(
    folder,
    'bin/pip',
    'install',
    '--quiet',
    '--disable-pip-version-check',
    '-r',
    join(source, 'requirements.txt'),
  );
  return ['bin/python', join(source, 'weather.py')];
}

export const SERVERS: InteropServer[] = [
  { name: 'python', toolchain: 'python3', build: inVirtualEnvironment },
  { name: 'fastmcp', toolchain: 'python3', build: inVirtualEnvironment },
  {
    name: 'rust',
    toolchain: 'cargo',
    build(folder, source) {
      execute(source, 'cargo', 'build', '--quiet', '--target-dir', folder);
      execute(folder, 'cp', 'debug/weather', '.');
      return ['./weather'];
    },
  },
  {
    name: 'go',
    toolchain: 'go',
    // Its output schema has an array at the root, which that era does not allow.
    legacyFaults: ['tool-malformed'],
    build(folder, source) {
      execute(source, 'go', 'build', '-buildvcs=false', '-o', join(folder, 'weather'));
      return ['./weather'];
    },
  },
];

export function isInstalled(toolchain: string): boolean {
  return spawnSync(toolchain, ['--help']).error === undefined;
}

/** The build stays in interop/build, so that the next run is quick. */
export function build(server: InteropServer): { cwd: string; command: string[] } {
  const cwd = join(import.meta.dirname, 'build', server.name);
  mkdirSync(cwd, { recursive: true });
  return { cwd, command: server.build(cwd, join(import.meta.dirname, 'servers', server.name)) };
}
