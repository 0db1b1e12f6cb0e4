import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Job } from './run.ts';
import { options, scratchFolder } from './setting.ts';

const MCPORTER = '0.12.3';
const INSPECTOR = '2.12.0';
const DEFAULT_FOLDER = scratchFolder();

/** Listing a server's tools, or else calling one with a `text`. */
export interface Work {
  server: string[];
  call?: { tool: string; text: string };
  prints: string;
}

/** Installs these packages, unless an earlier run has, and returns their node_modules. */
export function installPeers(name: string, dependencies: Record<string, string>): string {
  const cwd = resolve(options['peers-in'] ?? DEFAULT_FOLDER, name);
  if (!existsSync(join(cwd, 'package-lock.json'))) {
    mkdirSync(cwd, { recursive: true });
    writeFileSync(join(cwd, 'package.json'), JSON.stringify({ dependencies }));
    // mcporter and the Inspector ask for a newer Node than 20, and both do this work on it.
    const flags = '--prefix . --engine-strict=false --ignore-scripts --no-audit --no-fund --loglevel=error';
    execSync(`npm install ${flags}`, { cwd, stdio: ['ignore', process.stderr, process.stderr] });
  }
  return join(cwd, 'node_modules');
}

/** The same work for other clients, with `--peers`. */
export function peerJobs({ server, call, prints }: Work): Record<string, Job> {
  if (!options.peers) return {};
  const modules = installPeers('clients', {
    mcporter: MCPORTER,
    '@modelcontextprotocol/inspector': INSPECTOR,
  });
  const [command, ...args] = server;
  const config = join(scratchFolder(), 'mcporter.json');
  // Without `imports`, mcporter would look for other programs' servers.
  writeFileSync(config, JSON.stringify({ imports: [], mcpServers: { bench: { command, args } } }));
  return {
    [`mcporter ${MCPORTER}`]: {
      args: [
        ...[join(modules, 'mcporter/dist/cli.js'), '--config', config],
        ...(call ? ['call', `bench.${call.tool}`, `text=${call.text}`] : ['list', 'bench']),
      ],
      prints,
    },
    [`Inspector CLI ${INSPECTOR}`]: {
      args: [
        ...[
          join(modules, '@modelcontextprotocol/inspector/clients/launcher/build/index.js'),
          '--cli',
          ...server,
        ],
        ...['--method', call ? 'tools/call' : 'tools/list'],
        ...(call ? ['--tool-name', call.tool, '--tool-arg', `text=${call.text}`] : []),
      ],
      // By default it would open the system's keychain.
      env: { MCP_INSPECTOR_SECRET_STORE: 'memory' },
      prints,
    },
  };
}
