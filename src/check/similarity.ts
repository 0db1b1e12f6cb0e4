/** The words of a name or a sentence, in lower case. `listIssues` and `list_issues` have the same. */
export function wordSet(text: string): Set<string> {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ').toLowerCase();
  return new Set(spaced.match(/[\p{L}\p{N}]+/gu));
}

/** The share of their members that two sets have in common, from 0 to 1. Two empty sets have none. */
export function overlap(a: Set<string>, b: Set<string>): number {
  let shared = 0;
  for (const member of a) if (b.has(member)) shared++;
  return shared === 0 ? 0 : shared / (a.size + b.size - shared);
}
