import type { Tool } from '@modelcontextprotocol/client';
import { excerpt } from '../base/text.ts';
import type { RuleFinding } from './rules.ts';
import { wordSet } from './words.ts';

/**
 * Tools with the same words in their descriptions, or in their names. Mere likeness is not enough: real tools
 * such as "Create an issue" and "Update an issue" differ in one word, and that word is the one that counts.
 */
export function similarTools(tools: Tool[]): RuleFinding[] {
  const firstWith = new Map<string, string>();
  return tools.flatMap(({ name, description = '' }): RuleFinding[] => {
    const twins = Object.entries({ description, name }).flatMap(([field, text]) => {
      const words = [...wordSet(text)];
      const key = `${field} ${words.join(' ')}`;
      const twin = firstWith.get(key);
      if (twin === undefined && words.length > 0) firstWith.set(key, name);
      return twin === undefined ? [] : [{ field, twin }];
    });
    return twins.slice(0, 1).map(({ field, twin }) => ({
      rule: 'similar-tools',
      tool: name,
      path: `/${field}`,
      message: `Its ${field} has the same words as that of ${excerpt(twin, 200)}.`,
    }));
  });
}
