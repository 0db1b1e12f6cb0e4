import type { Tool } from '@modelcontextprotocol/client';
import type { ReportFinding } from '../../base/findings.ts';
import type { JsonObject } from '../../base/json.ts';
import { subschemasOf } from '../../schema/keywords.ts';

/** With this keyword, a 2026-07-28 tool asks for a parameter to be copied into an HTTP header. */
const MARK = 'x-mcp-header';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const THROUGH_PROPERTIES_ALONE = /^(\/properties\/[^/]*)+$/;
const TYPES: unknown[] = ['string', 'integer', 'boolean'];

/**
 * Reports an invalid mark, and returns whether the tool may be used. The specification has a client
 * leave such a tool out over HTTP. The SDK does so in silence, and never looks at the marks over stdio.
 */
export function headerMarksAllow(
  { name, inputSchema }: Tool,
  isRemote: boolean,
  report: ReportFinding,
): boolean {
  const taken = new Set<string>();
  for (const [schema, pointer] of subschemasOf(inputSchema)) {
    const fault = MARK in schema && faultOfMark(schema, pointer, taken);
    if (!fault) continue;
    const outcome = isRemote ? 'The tool was left out.' : 'Over HTTP, clients leave the tool out.';
    const path = `/inputSchema${pointer}/${MARK}`;
    report({
      rule: 'tool-malformed',
      tool: name,
      path,
      message: `This ${MARK} is invalid: ${fault}. ${outcome}`,
      losesEntries: isRemote,
    });
    return !isRemote;
  }
  return true;
}

function faultOfMark(
  { [MARK]: header, type }: JsonObject,
  pointer: string,
  taken: Set<string>,
): string | undefined {
  if (!THROUGH_PROPERTIES_ALONE.test(pointer))
    return 'it must be on a parameter that "properties" alone leads to';
  if (typeof header !== 'string' || !HEADER_NAME.test(header)) return 'it is not the name of an HTTP header';
  if (!TYPES.includes(type)) return 'its parameter must be a string, an integer or a boolean';
  if (taken.has(header.toLowerCase())) return 'another parameter has the same one';
  taken.add(header.toLowerCase());
  return undefined;
}
