import { fileURLToPath } from 'node:url';
import { McpChatError } from '../base/errors.ts';
import type { Trace } from '../base/trace.ts';
import { parseEnvOptions, type Settings, serverEnvironment } from '../config/environment.ts';
import { checkedUrl, parseHeaders } from '../config/http.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { type Invocation, SERVER_FORMS } from './command-line.ts';
import type { Options } from './options.ts';

interface Surroundings {
  settings: Settings;
  terminal: Terminal;
  trace?: Trace;
}

/** The servers that the command line names. */
export async function serverSpecs(invocation: Invocation, surroundings: Surroundings): Promise<ServerSpec[]> {
  const { options, launch } = invocation;
  const forms = [launch.length > 0, options.demo, options.url, options.config].filter(
    (form) => form !== undefined && form !== false,
  );
  if (forms.length === 0) {
    throw usage(`Name a server. To try one: mcp-chat --demo\n\n${SERVER_FORMS}\n\nSee \`mcp-chat --help\`.`);
  }
  if (forms.length > 1) throw usage('Give only one of a command, --demo, --url and --config.');
  if (options.server && options.config === undefined)
    throw usage('--server picks from a file: add --config FILE.');

  const specs = await namedSpecs(invocation, surroundings);
  if (specs.length > 1 && (options.env || options.cwd || options.header || options.clientId)) {
    throw usage('--env, --cwd, --header and --client-id are for one server. Pick it with --server.');
  }
  return specs.map((spec) => withOptions(spec, options, surroundings.settings));
}

async function namedSpecs(
  { options, launch }: Invocation,
  { settings, terminal, trace }: Surroundings,
): Promise<ServerSpec[]> {
  if (options.url !== undefined) return [{ url: checkedUrl(options.url), headers: {} }];
  if (options.config === undefined) {
    // The build puts the demo beside this code.
    const demo = [process.execPath, fileURLToPath(new URL('weather.js', import.meta.url))];
    const [command = '', ...args] = options.demo ? demo : launch;
    return [{ command, args, env: serverEnvironment(settings.merged, { clean: options.cleanEnv }) }];
  }
  const { readServersFile } = await import('../config/servers-file.ts');
  const askFor = async (question: string, hidden: boolean): Promise<string> => {
    const answer = await terminal.dialogue((ask) =>
      ask({ prompt: `${question.replace(/:\s*$/, '')}: `, hidden }),
    );
    if (answer === undefined) throw new McpChatError('config', `No answer was given to "${question}".`);
    return answer;
  };
  const { specs, secrets } = await readServersFile(options.config, {
    only: options.server ?? [],
    settings,
    cleanEnv: options.cleanEnv === true,
    ask: terminal.canAsk ? askFor : undefined,
  });
  for (const secret of secrets) trace?.hide(secret);
  return specs;
}

function withOptions(spec: ServerSpec, options: Options, settings: Settings): ServerSpec {
  const { env, cwd, header, clientId } = options;
  if ('command' in spec) {
    if (header || clientId)
      throw usage('--header and --client-id are for a remote server, not a launched one.');
    return {
      ...spec,
      cwd: cwd ?? spec.cwd,
      env: { ...spec.env, ...parseEnvOptions(env ?? [], settings.merged) },
    };
  }
  if (env || cwd) throw usage('--env and --cwd are for a launched server, not a remote one.');
  const given = parseHeaders(header ?? []);
  const headers = new Headers(spec.headers);
  for (const [name, value] of Object.entries(given)) headers.set(name, value);
  return { ...spec, clientId: clientId ?? spec.clientId, headers: Object.fromEntries(headers) };
}

function usage(message: string): McpChatError {
  return new McpChatError('usage', message);
}
