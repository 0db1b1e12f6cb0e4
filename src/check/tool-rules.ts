import type { Tool } from '@modelcontextprotocol/client';
import type { Finding } from '../base/findings.ts';
import { count, excerpt } from '../base/text.ts';
import type { OfferedTool } from '../chat/toolbox.ts';
import type { RuleId } from './rules.ts';
import { schemaFindings } from './schema-rules.ts';

const CHARS_PER_TOKEN = 4;
const CROWDING_TOKENS = 2500;

/** What the chat has no need to repair, but an author would want to know. */
export function toolFindings(tools: OfferedTool[]): Finding<RuleId>[] {
  const sizes = tools
    .map(({ item, definition }) => ({
      tool: item.name,
      tokens: Math.ceil(JSON.stringify(definition).length / CHARS_PER_TOKEN),
    }))
    .sort((a, b) => b.tokens - a.tokens);
  const total = sizes.reduce((sum, { tokens }) => sum + tokens, 0);
  const estimate = (tokens: number): string => `an estimated ${count(tokens, 'token')}`;

  return [
    ...tools.flatMap(({ item }) => [...undescribed(item), ...schemaFindings(item)]),
    ...unannotated(tools.map(({ item }) => item)),
    ...sizes
      .filter(({ tokens }) => tokens > CROWDING_TOKENS)
      .map(({ tool, tokens }) => ({
        rule: 'tool-size' as const,
        tool,
        message: `Its definition takes ${estimate(tokens)}.`,
      })),
    {
      rule: 'tokens',
      message: `${count(tools.length, 'tool')}: ${estimate(total)} in each request, at ${CHARS_PER_TOKEN} characters a token.`,
    },
    ...sizes.map(({ tool, tokens }) => ({
      rule: 'tokens' as const,
      tool,
      message: `An estimated ${count(tokens, 'token')}.`,
    })),
  ];
}

function undescribed({ name, description }: Tool): Finding<RuleId>[] {
  if (description?.trim()) return [];
  return [{ rule: 'tool-description', tool: name, path: '/description', message: 'It has no description.' }];
}

function unannotated(tools: Tool[]): Finding<RuleId>[] {
  const names = tools
    .filter(({ annotations }) => Object.keys(annotations ?? {}).length === 0)
    .map(({ name }) => name);
  if (names.length === 0) return [];
  const message = `No annotations on ${excerpt(names.join(', '), 300)}. Hosts go by readOnlyHint and destructiveHint when they decide what to ask about.`;
  return [{ rule: 'no-annotations', message }];
}
