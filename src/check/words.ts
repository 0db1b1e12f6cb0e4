/** The words of a name or a sentence, in lower case, with no article or plural: `listIssues` is "list the issue". */
export function wordSet(text: string): Set<string> {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ').toLowerCase();
  const words = spaced.match(/[\p{L}\p{N}]+/gu) ?? [];
  return new Set(
    words.filter((word) => !/^(an?|the)$/.test(word)).map((word) => word.replace(/(?<=..)s$/, '')),
  );
}
