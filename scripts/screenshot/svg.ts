import type { IBufferCell, IBufferLine, Terminal } from '@xterm/headless';

const CELL = { width: 9, height: 19 };
const MARGIN = 24;
const BAR_HEIGHT = 38;
const FONT = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace";
const [BACKGROUND, BAR, TEXT, DIM] = ['#14181f', '#232934', '#e3e7ee', '#8d96a5'];
/** The terminal's first eight colours. */
const PALETTE = ['#3b4350', '#f47d75', '#6fd38a', '#e5c069', '#72aefa', '#d19bf5', '#5ccfdc', TEXT];

/** The screen down to the cursor, in a window with a title above and a caption below. */
export function toSvg(
  { buffer, cols }: Terminal,
  { title, caption }: { title: string; caption: string },
): string {
  const { cursorX, cursorY } = buffer.active;
  const topOf = (row: number): number => BAR_HEIGHT + MARGIN / 2 + row * CELL.height;
  const width = cols * CELL.width + 2 * MARGIN;
  const height = topOf(cursorY + 1) + MARGIN / 2 + BAR_HEIGHT;
  const label = (words: string, top: number): string =>
    `<text x="${width / 2}" y="${top + 24}" text-anchor="middle" font-size="13" fill="${TEXT}">${escaped(words)}</text>`;
  const rows = Array.from({ length: cursorY + 1 }, (_, row) =>
    drawRow(buffer.active.getLine(row), topOf(row)),
  );

  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${FONT}" font-size="15" role="img">
<title>${escaped(caption)}</title>
<rect width="${width}" height="${height}" rx="10" fill="${BAR}"/>
<rect y="${BAR_HEIGHT}" width="${width}" height="${height - 2 * BAR_HEIGHT}" fill="${BACKGROUND}"/>
${label(title, 0)}
${rows.flat().join('\n')}
<rect x="${MARGIN + cursorX * CELL.width}" y="${topOf(cursorY) + 1}" width="${CELL.width}" height="${CELL.height - 2}" fill="${TEXT}"/>
${label(caption, height - BAR_HEIGHT)}
</svg>
`;
}

/** Each word is placed by its column, so that a table lines up in whatever font the reader has. */
function drawRow(line: IBufferLine | undefined, top: number): string[] {
  const words: { column: number; text: string; look: string }[] = [];
  for (let column = 0; line && column < line.length; column++) {
    const cell = line.getCell(column);
    if (!cell?.getChars().trim()) continue;
    const last = words.at(-1);
    const look = lookOf(cell);
    if (last?.look === look && last.column + last.text.length === column) last.text += cell.getChars();
    else words.push({ column, text: cell.getChars(), look });
  }
  return words.map(
    ({ column, text, look }) =>
      `<text x="${MARGIN + column * CELL.width}" y="${top + 14}" textLength="${text.length * CELL.width}" ${look}>${escaped(text)}</text>`,
  );
}

function lookOf(cell: IBufferCell): string {
  const colour = cell.isFgPalette() ? PALETTE[cell.getFgColor() % PALETTE.length] : TEXT;
  const attributes = [
    `fill="${cell.isDim() ? DIM : colour}"`,
    cell.isBold() && 'font-weight="bold"',
    cell.isItalic() && 'font-style="italic"',
  ];
  return attributes.filter(Boolean).join(' ');
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}
