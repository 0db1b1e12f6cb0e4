import type { Tool } from '@modelcontextprotocol/client';
import { join } from 'shlex';
import { aliasesOf } from '../../../chat/toolbox.ts';
import { defineTool } from '../../../claude/tool-definition.ts';
import type { Owned } from '../../../mcp/catalog.ts';
import { type Parameter, parametersOf } from '../../../schema/parameters.ts';
import { paragraph } from '../../../terminal/layout.ts';
import { safeJson } from '../../../terminal/sanitize.ts';
import { bold, dim, lines, type Text } from '../../../terminal/text.ts';
import type { Invocation } from '../../command-line/parse.ts';
import type { Explorer } from '../command.ts';
import { commandFor } from '../command-for.ts';
import { exampleCall } from '../examples.ts';

export function toolDetails(tool: Owned<Tool>, all: Owned<Tool>[], { context }: Explorer): Text {
  const { item, label } = tool;
  const { invocation, terminal } = context;
  const parameters = parametersOf(item.inputSchema).map((parameter) => describe(parameter, terminal.width));
  const annotations = Object.entries(item.annotations ?? {}).map(
    ([key, value]) => `  ${key}: ${safeJson(value)}`,
  );
  const { definition, findings } = defineTool(item, aliasesOf(all)[all.indexOf(tool)] ?? item.name);
  const isChanged = definition.name !== item.name || findings.length > 0;

  return lines([
    [bold(label), item.title && dim(`  ${item.title}`)],
    item.description !== undefined && paragraph(item.description, terminal.width, 2),
    section('Parameters', parameters.length > 0 ? lines(parameters) : '  none'),
    item.outputSchema && section('Output schema', indented(safeJson(item.outputSchema, 2))),
    annotations.length > 0 && section('Annotations', lines(annotations)),
    isChanged && section('The model gets this definition', indented(safeJson(definition, 2))),
    section('Example', `  ${toType(['call', ...exampleCall(label, item)], invocation)}`),
  ]);
}

/** A command, as it is typed where the user is now. */
function toType(words: string[], invocation: Invocation): string {
  if (invocation.command === 'shell') return join(words);
  return invocation.command === 'chat' ? `/${join(words)}` : commandFor(words, invocation);
}

export function section(heading: string, body: Text): Text {
  return ['\n', bold(heading), '\n', body];
}

export function indented(text: string): string {
  return text.replace(/^/gm, '  ');
}

function describe(parameter: Parameter, width: number): Text {
  const { name, type, required, choices, description } = parameter;
  const facts = [
    type,
    required ? 'required' : 'optional',
    'default' in parameter && `default ${safeJson(parameter.default)}`,
  ];
  const spelled = choices?.map((choice) => safeJson(choice));
  const listsChoices = spelled !== undefined && !spelled.every((choice) => type.includes(choice));
  return lines([
    ['  ', bold(name), `  ${facts.filter(Boolean).join(', ')}`],
    listsChoices && paragraph(`one of ${spelled.join(', ')}`, width, 4),
    description !== undefined && dim(paragraph(description, width, 4)),
  ]);
}
