import { isForUserAlone, type OtherPart, type Part } from '../../base/content.ts';
import { excerpt, formatBytes } from '../../base/text.ts';
import { colouredJsonText } from '../../terminal/json.ts';
import { paragraph } from '../../terminal/layout.ts';
import type { Terminal } from '../../terminal/terminal.ts';
import { bold, dim, lines, type Text } from '../../terminal/text.ts';

/** Parts as plain text, in the form that scripts rely on. Binary content is described, never printed. */
export function showParts(parts: Part[]): string | undefined {
  if (parts.length === 0) return undefined;
  return parts
    .map((part) => (part.kind === 'text' ? withoutLastLineEnd(part.text) : describePart(part)))
    .join('\n');
}

/** The same in a pipe. At a terminal, JSON is laid out, and what the server says about a part is shown too. */
export function showContent(parts: Part[], terminal: Terminal): Text {
  if (terminal.isOutputPiped || parts.length === 0) return showParts(parts);
  return lines(
    parts.flatMap((part) => [
      audienceLabel(part),
      ...(part.kind === 'text'
        ? [
            parts.length > 1 && part.uri !== undefined && dim(`[resource: ${excerpt(part.uri, 2000)}]`),
            colouredJsonText(part.text) ?? withoutLastLineEnd(part.text),
          ]
        : [describePart(part), ...linkDetails(part, terminal.width)]),
    ]),
  );
}

export function describePart({ type, mimeType, uri, base64 }: OtherPart): string {
  const size = base64 !== undefined && formatBytes(Buffer.byteLength(base64, 'base64'));
  const facts = [uri, mimeType, size].filter(Boolean).join(', ');
  return facts ? `[${type}: ${facts}]` : `[${type}]`;
}

function audienceLabel(part: Part): Text {
  if (isForUserAlone(part)) return dim('[For the user alone. The model does not get this:]');
  return part.audience?.includes('user') === false && dim('[Meant for the model:]');
}

function linkDetails({ name, title, description }: OtherPart, width: number): Text[] {
  const names = [...new Set([title, name].filter(Boolean))].join(', ');
  return [
    names !== '' && bold(paragraph(names, width, 2)),
    description && dim(paragraph(description, width, 2)),
  ].filter(Boolean);
}

function withoutLastLineEnd(text: string): string {
  return text.replace(/\r?\n$/, '');
}
