import { fileURLToPath } from 'node:url';
import { McpChatError } from '../../base/errors.ts';
import { parseEnvOptions, type Settings, serverEnvironment } from '../../config/environment.ts';
import type { ServersFile } from '../../config/hosts/servers-file.ts';
import { checkedUrl, parseHeaders } from '../../config/http.ts';
import type { HttpSpec, ServerSpec, StdioSpec } from '../../config/server-spec.ts';
import type { Terminal } from '../../terminal/terminal.ts';
import type { Options } from '../command-line/options.ts';
import type { Invocation } from '../command-line/parse.ts';

/** The servers that the command line names, and any passwords that were asked for on the way. */
export async function serverSpecs(
  invocation: Invocation,
  settings: Settings,
  terminal: Terminal,
): Promise<ServersFile> {
  const { options } = invocation;
  const { specs, secrets } =
    options.config === undefined
      ? { specs: [singleSpec(invocation, settings)], secrets: [] }
      : await readConfig(options.config, options, settings, terminal);

  const forOneServer = [options.env, options.cwd, options.header, options.clientId];
  if (specs.length > 1 && forOneServer.some(Boolean)) {
    throw usage('--env, --cwd, --header and --client-id are for one server. Pick it with --server.');
  }
  const withOptions = (spec: ServerSpec): ServerSpec =>
    'command' in spec ? withLaunchOptions(spec, options, settings) : withRemoteOptions(spec, options);
  return { specs: specs.map(withOptions), secrets };
}

function singleSpec({ options, launch }: Invocation, settings: Settings): ServerSpec {
  if (options.url !== undefined) return { url: checkedUrl(options.url), headers: {} };
  // The build puts the demo beside this code.
  const demo = [process.execPath, fileURLToPath(new URL('weather.js', import.meta.url))];
  const [command = '', ...args] = options.demo ? demo : launch;
  return { command, args, env: serverEnvironment(settings.merged, { clean: options.cleanEnv }) };
}

async function readConfig(
  path: string,
  options: Options,
  settings: Settings,
  terminal: Terminal,
): Promise<ServersFile> {
  const { readServersFile } = await import('../../config/hosts/servers-file.ts');
  const askFor = async (question: string, hidden: boolean): Promise<string> => {
    const answer = await terminal.dialogue((ask) =>
      ask({ prompt: `${question.replace(/:\s*$/, '')}: `, hidden }),
    );
    if (answer === undefined) throw new McpChatError('config', `No answer was given to "${question}".`);
    return answer;
  };
  return readServersFile(path, {
    only: options.server ?? [],
    settings,
    cleanEnv: options.cleanEnv === true,
    ask: terminal.canAsk ? askFor : undefined,
  });
}

function withLaunchOptions(spec: StdioSpec, options: Options, settings: Settings): StdioSpec {
  const { env = [], cwd = spec.cwd, header, clientId } = options;
  if (header || clientId) {
    throw usage('--header and --client-id are for a remote server, not a launched one.');
  }
  return { ...spec, cwd, env: { ...spec.env, ...parseEnvOptions(env, settings.merged) } };
}

function withRemoteOptions(spec: HttpSpec, options: Options): HttpSpec {
  const { env, cwd, header = [], clientId = spec.clientId } = options;
  if (env || cwd) throw usage('--env and --cwd are for a launched server, not a remote one.');
  const headers = new Headers(spec.headers);
  for (const [name, value] of Object.entries(parseHeaders(header))) headers.set(name, value);
  // The file's secret belongs to the file's client.
  const clientSecret = clientId === spec.clientId ? spec.clientSecret : undefined;
  return { ...spec, clientId, clientSecret, headers: Object.fromEntries(headers) };
}

function usage(message: string): McpChatError {
  return new McpChatError('usage', message);
}
