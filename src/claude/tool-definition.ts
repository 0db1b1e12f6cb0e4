import type Anthropic from '@anthropic-ai/sdk';
import type { Tool } from '@modelcontextprotocol/client';
import type { Finding, RepairRule } from '../base/findings.ts';
import { isObject, type JsonObject, jsonPointer } from '../base/json.ts';
import { upgradeSchema } from '../base/schema/upgrade.ts';
import { COMBINERS, flatten, keyAliases, mendRefs, renameKeys, withAliases } from './schema-root.ts';

export interface DefinedTool {
  definition: Anthropic.Tool;
  /** Turns the model's input into the server's, by undoing the aliases of property keys. */
  restoreKeys(input: JsonObject): JsonObject;
  findings: Finding[];
}

/** A tool as the Messages API takes it. Its schema accepts at least what the server's does. */
export function defineTool(tool: Tool, alias: string): DefinedTool {
  const findings: Finding[] = [];
  const report = (rule: RepairRule, path: string, message: string): void => {
    findings.push({ rule, tool: tool.name, path: `/inputSchema${path}`, message });
  };

  const { schema: upgraded, faults, origins } = upgradeSchema(tool.inputSchema);
  for (const { rule, path, message } of faults) report(rule, path, message);
  let schema = upgraded;

  const original: JsonObject = tool.inputSchema;
  if (COMBINERS.some((keyword) => keyword in upgraded)) {
    schema = flatten(upgraded);
    const keyword = COMBINERS.find((name) => name in original) ?? '$ref';
    const message = `The Messages API needs a plain object at the root, not "${keyword}". The model gets the properties merged into one.`;
    report('schema-root', `/${keyword}`, message);
  } else if (original.type !== 'object') {
    report('schema-root', '/type', 'The Messages API needs "type": "object" at the root. We set it.');
  }

  const aliases = keyAliases(schema);
  const properties = new Map(Object.entries(schema.properties ?? {}));
  for (const [key, keyAlias] of aliases) {
    const path = origins.get(properties.get(key)) ?? jsonPointer('properties', key);
    const message = `The Messages API takes 1 to 64 of a-z, A-Z, 0-9, _, . and - as a property key. The model sees "${keyAlias}", and the server gets its own key back.`;
    report('schema-key', path, message);
  }
  if (aliases.size > 0) schema = withAliases(schema, aliases);

  if (schema !== upgraded || schema.type !== 'object') {
    schema = { ...schema, type: 'object' };
    mendRefs(schema, upgraded);
  }

  const keys = new Map(Array.from(aliases, ([key, keyAlias]) => [keyAlias, key]));
  const description = tool.description ?? tool.title;
  return {
    definition: {
      name: alias,
      ...(typeof description === 'string' && { description: description.toWellFormed() }),
      input_schema: { ...(hasBrokenText(schema) ? mendObject(schema) : schema), type: 'object' },
    },
    restoreKeys: (input) => (keys.size > 0 ? renameKeys(input, keys) : input),
    findings,
  };
}

/** The API refuses half of a surrogate pair, which is all that `JSON.stringify` escapes in this range. */
function hasBrokenText(schema: JsonObject): boolean {
  return /\\ud[89a-f]/.test(JSON.stringify(schema));
}

function mendObject(object: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key.toWellFormed(), mendText(value)]),
  );
}

function mendText(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (!Array.isArray(value)) return isObject(value) ? mendObject(value) : value;
  // Two broken names can mend into the same one, which `required` may not list twice.
  const hasBrokenName = value.some((item) => typeof item === 'string' && !item.isWellFormed());
  return hasBrokenName ? [...new Set(value.map(mendText))] : value.map(mendText);
}
