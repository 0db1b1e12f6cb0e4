import type { Result } from '@modelcontextprotocol/client';
import { isObject, type JsonObject, nestsTooDeeply } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';

const ORIGINAL = 'mcp-chat/original';

const EMPTY_RESULTS: Record<string, JsonObject> = {
  'tools/list': { tools: [] },
  'tools/call': { content: [] },
  'resources/list': { resources: [] },
  'resources/templates/list': { resourceTemplates: [] },
  'resources/read': { contents: [] },
  'prompts/list': { prompts: [] },
  'prompts/get': { messages: [] },
};

/**
 * The SDK refuses a whole result for one odd part of it. So it is handed an empty result with the
 * original riding in `_meta`, and `lists.ts` and `results.ts` read that, one part at a time.
 */
export function resultForSdk(method: string, result: JsonObject, modern: boolean): Result {
  // An answer whose `_meta` is malformed is dropped in silence, and its request would wait for ever.
  const { _meta, ...body } = result;
  if (method === 'initialize') return repairHandshake(withoutNulls(body));
  const empty = EMPTY_RESULTS[method];
  if (!empty) return withoutNulls(isObject(_meta) ? result : body);
  if (modern && result.resultType === 'input_required') return body;
  return {
    ...empty,
    ...(method === 'tools/list' && { tools: toolsForSdk(result.tools, modern) }),
    ...(modern && { resultType: 'complete', ttlMs: 0, cacheScope: 'private' }),
    _meta: { [ORIGINAL]: result },
  };
}

/** The result as the server sent it. */
export function originalOf(result: Result): JsonObject {
  const original = result._meta?.[ORIGINAL];
  return isObject(original) ? original : result;
}

/** Many serialisers write `null` for a field that is absent, which MCP's schemas don't allow. */
export function withoutNulls(object: JsonObject): JsonObject {
  const present = Object.entries(object).filter(([, value]) => value !== null);
  return Object.fromEntries(
    present.map(([key, value]) => [key, isObject(value) ? withoutNulls(value) : value]),
  );
}

/** What we overlook in an answer and a strict client would not, beyond the lists and results that are read later. */
export function faultOfAnswer(
  method: string,
  { jsonrpc, id, result, error, ...others }: JsonObject,
): string | undefined {
  const [extra] = Object.keys(others);
  if (jsonrpc !== '2.0') return 'lacks "jsonrpc": "2.0"';
  if (result !== undefined && error !== undefined) return 'has both "result" and "error"';
  if (extra !== undefined) return `has the unknown field ${excerpt(extra, 40)}`;
  if (
    error !== undefined &&
    !(isObject(error) && Number.isInteger(error.code) && typeof error.message === 'string')
  ) {
    return 'has an error without a code and a message';
  }
  return method === 'initialize' && isObject(result) ? faultOfHandshake(result) : undefined;
}

function faultOfHandshake({ serverInfo, capabilities, instructions = '' }: JsonObject): string | undefined {
  const { name, version }: JsonObject = isObject(serverInfo) ? serverInfo : {};
  if (typeof name !== 'string' || typeof version !== 'string')
    return 'lacks serverInfo.name or serverInfo.version';
  if (!isObject(capabilities) || !Object.values(capabilities).every(isObject))
    return 'has capabilities that are not objects';
  return typeof instructions === 'string' ? undefined : 'has instructions that are not a string';
}

function repairHandshake(result: JsonObject): Result {
  const info = isObject(result.serverInfo) ? result.serverInfo : {};
  const declared = Object.entries(isObject(result.capabilities) ? result.capabilities : {});
  return {
    ...result,
    serverInfo: { ...info, name: textOr(info.name), version: textOr(info.version) },
    capabilities: Object.fromEntries(
      declared.filter(([, value]) => value).map(([name, value]) => [name, isObject(value) ? value : {}]),
    ),
    instructions: textOr(result.instructions),
  };
}

function textOr(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

/** The SDK does see the tools' parameters, to strike out those whose `x-mcp-header` marks are invalid. */
function toolsForSdk(tools: unknown, modern: boolean): JsonObject[] {
  if (!Array.isArray(tools)) return [];
  return tools.filter(isObject).map(({ name, inputSchema }) => {
    const schema = modern && isObject(inputSchema) && !nestsTooDeeply(inputSchema) ? inputSchema : {};
    return { name: textOr(name), inputSchema: { ...schema, type: 'object', $schema: undefined } };
  });
}
