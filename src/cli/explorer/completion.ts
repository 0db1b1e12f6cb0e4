import { quote } from 'shlex';
import { type Parameter, parametersOf } from '../../base/schema/parameters.ts';
import { availableTools, findByName } from '../../mcp/catalog.ts';
import { offerOf } from '../../mcp/resource-owners.ts';
import type { Server } from '../../mcp/server.ts';
import type { Completions } from '../../terminal/editor.ts';
import { splitLine } from '../arguments/split-line.ts';
import type { Commands, Explorer } from './command.ts';
import { allPrompts, schemaOf } from './prompts.ts';
import { findTool } from './tools.ts';

/** What Tab offers in a command. A choice that ends its word ends in a space. */
export async function completeCommand(
  line: string,
  commands: Commands,
  explorer: Explorer,
): Promise<Completions> {
  const word = /\S*$/.exec(line)?.[0] ?? '';
  const [command, name, ...given] = splitLine(line.slice(0, line.length - word.length));
  const names = (all: { label: string }[]): string[] => all.map(({ label }) => `${quote(label)} `);
  let choices: string[] = [];

  if (command === undefined) {
    choices = Object.keys(commands).map((known) => `${known} `);
  } else if (name === undefined) {
    if (command === 'tools' || command === 'call')
      choices = names(await availableTools(explorer.run.servers, explorer.signal));
    if (command === 'prompt') choices = names(await allPrompts(explorer));
    if (command === 'read') choices = await completeUri(word, explorer);
  } else if (command === 'call') {
    const parameters = parametersOf((await findTool(name, explorer)).item.inputSchema);
    choices = await completeArgument(word, given, parameters, async ({ choices: values, type }) =>
      (values ?? (type === 'boolean' ? [true, false] : [])).map(String),
    );
  } else if (command === 'prompt') {
    const { server, item } = findByName(await allPrompts(explorer), name, 'prompt');
    const context = { arguments: Object.fromEntries(given.map(splitAssignment)) };
    choices = await completeArgument(word, given, parametersOf(schemaOf(item)), ({ name: key }, value) =>
      server.complete(
        { ref: { type: 'ref/prompt', name: item.name }, argument: { name: key, value }, context },
        explorer.signal,
      ),
    );
  }
  return { word, choices };
}

export async function completeUri(word: string, { run, signal }: Explorer): Promise<string[]> {
  const offers = await Promise.all(run.servers.map((server) => offerOf(server, signal)));
  const filled = offers.flatMap(({ server, templates }) =>
    templates.map((one) => completeTemplate(word, one, server, signal)),
  );
  return [...offers.flatMap(({ uris }) => uris), ...(await Promise.all(filled)).flat()];
}

/** Walks along the template as far as the word has got, and completes the text or the variable there. */
async function completeTemplate(
  word: string,
  template: string,
  server: Server,
  signal: AbortSignal,
): Promise<string[]> {
  const pieces = template.split(/\{[+#]?([^}]*)\}/);
  const values: Record<string, string> = {};
  let done = '';
  for (let index = 0; index < pieces.length; index += 2) {
    const [literal = '', variable, nextLiteral] = pieces.slice(index);
    done += literal;
    if (!word.startsWith(done) || variable === undefined) break;
    const rest = word.slice(done.length);
    const end = nextLiteral ? rest.indexOf(nextLiteral.charAt(0)) : -1;
    if (end === -1) {
      const request = {
        ref: { type: 'ref/resource', uri: template },
        argument: { name: variable, value: rest },
        context: { arguments: values },
      } as const;
      return (await server.complete(request, signal).catch(() => [])).map((value) => done + value);
    }
    values[variable] = rest.slice(0, end);
    done += rest.slice(0, end);
  }
  return [done];
}

async function completeArgument(
  word: string,
  given: string[],
  parameters: Parameter[],
  valuesOf: (parameter: Parameter, start: string) => Promise<string[]>,
): Promise<string[]> {
  if (!word.includes('=')) {
    const used = new Set(given.map((one) => splitAssignment(one)[0]));
    return parameters
      .filter(({ name, type }) => !used.has(name) || type.endsWith('[]'))
      .map(({ name }) => `${name}=`);
  }
  const [key, start] = splitAssignment(word);
  const parameter = parameters.find(({ name }) => name === key);
  // Escaped and not quoted, so that a choice still starts with what was typed.
  return parameter
    ? (await valuesOf(parameter, start)).map((value) => `${key}=${value.replace(/[\s'"\\]/g, '\\$&')} `)
    : [];
}

function splitAssignment(word: string): [string, string] {
  const [key = '', ...value] = word.split('=');
  return [key, value.join('=')];
}
