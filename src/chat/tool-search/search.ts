import MiniSearch from 'minisearch';
import { cut } from '../../base/text.ts';
import type { OfferedTool } from '../toolbox.ts';

/** What a tool does is said at the start of its description. The rest is mostly examples. */
const MAX_DESCRIPTION_CHARS = 1000;
const MAX_QUERY_CHARS = 500;

const STOP_WORDS = new Set(
  'a an and are as at be by for from i in into is it me my of on or that the this to what which with'.split(
    ' ',
  ),
);

/** Returns the tools that match a phrase, the best first. */
export function searchTools(tools: OfferedTool[], query: string): OfferedTool[] {
  const index = new MiniSearch({
    fields: ['server', 'name', 'description', 'parameters'],
    tokenize: wordsOf,
    processTerm: (word) => (STOP_WORDS.has(word) ? null : stem(word)),
  });
  index.addAll(
    tools.map(({ server, item }, id) => ({
      id,
      server: server.name,
      name: `${item.name} ${item.title ?? ''}`,
      description: cut(item.description ?? '', MAX_DESCRIPTION_CHARS),
      parameters: Object.keys(item.inputSchema.properties ?? {}).join(' '),
    })),
  );
  const matches = index.search(cut(query, MAX_QUERY_CHARS), {
    boost: { name: 3, parameters: 0.5 },
    prefix: (word) => word.length > 3,
    fuzzy: (word) => (word.length > 5 ? 1 : false),
  });

  const typed = new Set(query.split(/[\s,]+/));
  const named = tools.filter(({ item, definition }) =>
    [item.name, definition.name].some(
      (name) => name === query.trim() || (typed.has(name) && wordsOf(name).length > 1),
    ),
  );
  return [...new Set([...named, ...matches.flatMap(({ id }) => tools[id] ?? [])])];
}

/** Splits `listIssues` and `list_issues` alike. */
function wordsOf(text: string): string[] {
  return (
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  );
}

/** Makes "creates", "created" and "creating" one word, as far as English endings allow. */
function stem(word: string): string {
  return word.length > 3 ? word.replace(/ies$/, 'y').replace(/(?<=...)(ing|ed|es|e|(?<!s)s)$/, '') : word;
}
