/** Text on one line that Markdown shows as it is: no formatting, link, mention, table cell or HTML. */
export function escapeMarkdown(text: string): string {
  return (
    text
      .replace(/\s+/g, ' ')
      .trim()
      .replace(/[\\`*_[\]<>|~&#$!]/g, '\\$&')
      .replace(/^[-+=]|(?<=^\d+)[.)]/, '\\$&')
      // GitHub makes links of these even when they are escaped, but not across a word joiner.
      .replace(/@|:(?=\/\/)|(?<=www)\./gi, '$&&#8288;')
  );
}

/** Inline code on one line. In a table's cell, each `|` in it needs a backslash as well. */
export function codeSpan(text: string): string {
  const line = text.replace(/[\r\n]+/g, ' ');
  const fence = fenceFor(line, 1);
  const padding = /^$|^[` ]|[` ]$/.test(line) ? ' ' : '';
  return fence + padding + line + padding + fence;
}

export function codeBlock(text: string, language = ''): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** More backticks than the text has in a row, so that it can't end the code itself. */
function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(longest + 1, least));
}
