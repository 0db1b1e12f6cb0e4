/** The words of a name or a sentence, in lower case. `listIssues` and `list_issues` have the same. */
export function wordSet(text: string): Set<string> {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ').toLowerCase();
  return new Set(spaced.match(/[\p{L}\p{N}]+/gu));
}
