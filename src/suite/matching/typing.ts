import type { JsonObject } from '../../base/json.ts';
import { didYouMean, excerpt } from '../../base/text.ts';
import { SchemaNode } from '../../schema/node.ts';
import { branchesOf } from '../../schema/outline.ts';
import { typedScalar } from '../../schema/scalars.ts';
import type { Entry, Scalar } from '../file/entry.ts';
import { isOperator, unescapeKey } from './operators.ts';

export interface Typing {
  /** False for the arguments of a direct call, in which a `$` key is only a key. */
  isPattern: boolean;
  /** Told of each key that the schema does not have and, in a pattern, each value that it does not allow. */
  onFault?(entry: Entry, fault: string): void;
}

const roots = new WeakMap<JsonObject, SchemaNode>();

export function rootOf(schema: JsonObject): SchemaNode {
  const root = roots.get(schema) ?? SchemaNode.of(schema);
  roots.set(schema, root);
  return root;
}

/** The JSON that an entry stands for at this place in a schema, so that `00123` is a string where one is wanted. */
export function typed(entry: Entry, node: SchemaNode, typing: Typing): unknown {
  const { content } = entry;
  if (Array.isArray(content)) return content.map((item, index) => typed(item, node.item(index), typing));
  if (!(content instanceof Map)) return typedLeaf(entry, content, node, typing);
  const members = Array.from(content, ([written, member]): [string, unknown] => {
    if (typing.isPattern && isOperator(written))
      return [written, typedOperand(written, member, node, typing)];
    const key = typing.isPattern ? unescapeKey(written) : written;
    if (node.unknownKeys([key]).length > 0) typing.onFault?.(member, noSuchKey(key, node));
    return [written, typed(member, node.field(key), typing)];
  });
  return Object.fromEntries(members);
}

/** YAML's own reading, except that a numeral stays text if a number would lose its zeros or its digits. */
export function yamlValue({ text, value }: Scalar): unknown {
  if (typeof value !== 'number') return value;
  const isExact = Number.isFinite(value) && (Number.isSafeInteger(value) || !/^[+-]?\d+$/.test(text));
  return isExact && !/^[+-]?0[\dxo]/.test(text) ? value : text;
}

function typedOperand(operator: string, operand: Entry, node: SchemaNode, typing: Typing): unknown {
  if (operator === '$anyOf') return operand.items().map((choice) => typed(choice, node, typing));
  if (operator === '$not') return typed(operand, node, typing);
  if (operator === '$matches') return operand.text();
  if (operator !== '$contains') return operand.scalar?.value;
  const mayBeText = operand.scalar && !node.allows('array');
  return mayBeText ? operand.scalar.text : typed(operand, node.item(0), typing);
}

function typedLeaf(entry: Entry, scalar: Scalar, node: SchemaNode, typing: Typing): unknown {
  const { name, schema, type, choices } = node.parameter;
  const types = branchesOf(schema).map((branch) => (branch.type === 'integer' ? 'number' : branch.type));
  const own = yamlValue(scalar);
  const isUnconstrained = types.length === 0 || types.includes(undefined);
  const fitsAsItIs = choices ? choices.includes(own) : isUnconstrained || types.includes(typeof own);
  if (own === null || fitsAsItIs) return own;

  const value = typedScalar(scalar.text, schema, name);
  if (value !== undefined) return value;
  if (types.includes('array')) return [typed(entry, node.item(0), typing)];
  // A direct call may send a wrong value on purpose, to test the error.
  if (typing.isPattern) {
    const hint = didYouMean(scalar.text, choices?.map(String) ?? []);
    typing.onFault?.(entry, `takes ${type} for ${name}, not "${excerpt(scalar.text, 40)}".${hint}`);
  }
  return own;
}

function noSuchKey(key: string, { keys, parameter }: SchemaNode): string {
  const path = parameter.name === '' ? key : `${parameter.name}.${key}`;
  const known = keys.length === 0 ? ' It takes none.' : ` It has: ${excerpt(keys.join(', '), 300)}.`;
  return `has no parameter "${excerpt(path, 80)}".${didYouMean(key, keys) || known}`;
}
