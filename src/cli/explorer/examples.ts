import type { Tool } from '@modelcontextprotocol/client';
import { join } from 'shlex';
import { isObject } from '../../base/json.ts';
import { type Parameter, parametersOf } from '../../base/schema/parameters.ts';
import type { Invocation } from '../command-line.ts';

/** The words of a call with each required argument filled in. */
export function exampleCall(label: string, tool: Tool): string[] {
  const values = parametersOf(tool.inputSchema)
    .filter(({ required }) => required)
    .map((parameter): [string, unknown] => [parameter.name, exampleValue(parameter)]);
  if (values.some(([name]) => !/^\w[\w.-]*$/.test(name)))
    return [label, JSON.stringify(Object.fromEntries(values))];
  const words = values.map(([name, value]) =>
    typeof value === 'object' ? `${name}:=${JSON.stringify(value)}` : `${name}=${value}`,
  );
  return [label, ...words];
}

/** A command to paste, for the same server. Values that may be secret are left for the user to fill in. */
export function commandFor(words: string[], { options, launch }: Invocation): string {
  const each = (flag: string, values: (string | undefined)[] = []): string[] =>
    values.flatMap((value) => (value === undefined ? [] : [flag, value]));
  return join([
    ...(process.env.npm_command ? ['npx', 'mcp-chat'] : ['mcp-chat']),
    ...words,
    ...(options.demo ? ['--demo'] : []),
    ...each('--url', [options.url]),
    ...each('--config', [options.config]),
    ...each('--server', options.server),
    ...each(
      '--env',
      options.env?.map((word) => word.replace(/=.*/s, '=VALUE')),
    ),
    ...each(
      '--header',
      options.header?.map((word) => word.replace(/:.*/s, ': VALUE')),
    ),
    ...each('--client-id', [options.clientId]),
    ...each('--cwd', [options.cwd]),
    ...(options.cleanEnv ? ['--clean-env'] : []),
    ...each('--dotenv', [options.dotenv]),
    ...(options.protocol === 'auto' ? [] : ['--protocol', options.protocol]),
    ...(launch.length > 0 ? ['--', ...launch] : []),
  ]);
}

function exampleValue(parameter: Parameter): unknown {
  const { schema, choices, type } = parameter;
  const given =
    parameter.default ?? (Array.isArray(schema.examples) ? schema.examples[0] : undefined) ?? choices?.[0];
  if (given !== undefined) return given;
  if (type.endsWith('[]') || type === 'array')
    return isObject(schema.items) && schema.items.type === 'string' ? ['text'] : [];
  if (/^(integer|number)/.test(type)) {
    const bound = (value: unknown, otherwise: number): number =>
      typeof value === 'number' ? value : otherwise;
    return Math.min(Math.max(1, bound(schema.minimum, 1)), bound(schema.maximum, Infinity));
  }
  return type.startsWith('boolean') ? false : type.startsWith('object') ? {} : 'text';
}
