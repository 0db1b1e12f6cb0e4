import type { Margin, Style } from './flow.ts';

/** A line taken apart: indentation, quote bars and list markers, then what follows them. */
export interface Line {
  kind: 'blank' | 'rule' | 'fence' | 'row' | 'prose';
  /** The margin as it was typed. */
  lead: string;
  margin: Margin;
  text: string;
  styles: Style[];
}

const BULLET = /(?:[-*+]|\d{1,9}[.)])[ \t]/.source;
const LEAD = new RegExp(`^(?:[ \\t]|>(?!=)|${BULLET}(?:\\[[ xX]\\] )?)*`);
const PARTIAL_MARKER = /\d{1,9}[.)]?|\+|#{1,6}|[-*_][-*_ \t]*|``?|~~?|\[[ xX]?\]?/.source;
const UNDECIDED = new RegExp(`${LEAD.source}(?:${PARTIAL_MARKER})?$`);
const RULE = /^([ \t>]*)([-*_])[ \t]*(?:\2[ \t]*){2,}$/;
const HEADING_STYLES: Style[][] = [
  ['bold', 'magenta', 'underline'],
  ['bold', 'magenta'],
];

export const FENCE = /^(?:`{3,}(?!.*`)|~{3,})/;

/** Whether more characters could still change the margin, or the kind, of a line that starts so. */
export function isUndecided(start: string): boolean {
  return UNDECIDED.test(start);
}

export function parseLine(source: string, width: number): Line {
  const rule = RULE.exec(source);
  const lead = rule?.[1] ?? LEAD.exec(source)?.[0] ?? '';
  const text = source.slice(lead.length);
  const line: Line = { kind: 'prose', lead, margin: drawMargin(lead), text, styles: [] };

  if (line.margin.first.length > width / 2) {
    // Nesting this deep would leave no room, so the markers become part of the text.
    const indent = ' '.repeat(width / 2);
    const markers = line.margin.first.trimStart();
    line.margin = { first: indent, hanging: indent };
    if (markers !== '') return { ...line, text: markers + text };
  }
  if (rule) return { ...line, kind: 'rule' };
  if (source.trim() === '') return { ...line, kind: 'blank' };
  if (FENCE.test(text)) return { ...line, kind: 'fence' };
  if (text.startsWith('|')) return { ...line, kind: 'row' };
  const level = /^#{1,6}(?=[ \t])/.exec(text)?.[0].length;
  if (level) return { ...line, text: text.slice(level), styles: HEADING_STYLES[level - 1] ?? ['bold'] };
  return line;
}

function drawMargin(lead: string): Margin {
  const first = lead
    .replaceAll('\t', '    ')
    .replace(/> ?/g, '│ ')
    .replace(/(?:[-*+] )?\[(.)\]/g, (_task, mark) => (mark === ' ' ? '☐' : '☑'))
    .replace(/[-*+]/g, '•');
  return { first, hanging: first.replace(/[^│]/g, ' ') };
}
