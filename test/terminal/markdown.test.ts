import { stripVTControlCharacters as strip } from 'node:util';
import xterm from '@xterm/headless';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { describe, expect, test } from 'vitest';
import { MarkdownStream } from '../../src/terminal/markdown/stream.ts';
import { TABLE_LIMIT } from '../../src/terminal/markdown/table.ts';

const open = (width = 40, dim = false) => new MarkdownStream({ width: () => width, dim });

function render(text, width = 40, dim = false) {
  const stream = open(width, dim);
  return stream.push(text) + stream.end();
}

const lines = (text, width = 40) => strip(render(text, width)).split('\n').slice(0, -1);

async function screen(output, cols) {
  const terminal = new xterm.Terminal({ cols, rows: 100, convertEol: true, allowProposedApi: true });
  await new Promise((resolve) => terminal.write(output, resolve));
  const buffer = terminal.buffer.active;
  return Array.from({ length: buffer.cursorY }, (_, row) => buffer.getLine(row));
}

const REPLY = `# Weather

It is **warm and *dry* today** in ~~Oslo~~ \`Bergen\`, says [the service](https://a.example/x).

- first item, which is long enough to wrap at forty
  1. nested
- [x] done
- [ ] to do

> quoted text, which is long enough to wrap as well

---

| City | High | Outlook |
|:--|--:|---|
| 東京 | 9 | Rain in the morning, clearing later |
| Bergen | 21 | Sun |
`;

describe('on a screen', () => {
  test('at 40 columns', async () => {
    const rows = await screen(render(REPLY, 40), 40);
    expect(rows.map((row) => row.translateToString(true))).toEqual([
      'Weather',
      '',
      'It is warm and dry today in Oslo Bergen,',
      'says the service (https://a.example/x).',
      '',
      '• first item, which is long enough to',
      '  wrap at forty',
      '  1. nested',
      '☑ done',
      '☐ to do',
      '',
      '│ quoted text, which is long enough to',
      '│ wrap as well',
      '',
      '─'.repeat(40),
      '',
      'City   │ High │ Outlook',
      '───────┼──────┼─────────────────────────',
      '東京   │    9 │ Rain in the morning,',
      '       │      │ clearing later',
      '───────┼──────┼─────────────────────────',
      'Bergen │   21 │ Sun',
    ]);
  });

  test('at 120 columns, each span has its style', async () => {
    const rows = await screen(render(REPLY, 120), 120);
    const text = rows[2].translateToString(true);
    expect(text).toBe('It is warm and dry today in Oslo Bergen, says the service (https://a.example/x).');
    const looks = ['isBold', 'isItalic', 'isStrikethrough', 'isFgPalette', 'isUnderline', 'isDim'];
    const look = (word) => looks.filter((name) => rows[2].getCell(text.indexOf(word))[name]()).join();
    expect(['It', 'dry', 'today', 'Oslo', 'Bergen', 'says', 'service', 'https'].map(look)).toEqual([
      '',
      'isBold,isItalic',
      'isBold',
      'isStrikethrough',
      'isFgPalette',
      '',
      'isUnderline',
      'isDim',
    ]);
  });

  test('dim covers every character', async () => {
    const rows = await screen(render(`${REPLY}\n\`\`\`\ncode\n\`\`\``, 40, true), 40);
    const cells = rows.flatMap((row) => Array.from({ length: 40 }, (_, column) => row.getCell(column)));
    expect(new Set(cells.filter((cell) => cell.getChars().trim()).map((cell) => !!cell.isDim()))).toEqual(
      new Set([true]),
    );
  });
});

describe('prose', () => {
  test.each([
    'snake_case_names and mcp__server__tool',
    '2 * 3 * 4',
    '2*3*4 and x**2 + y**2',
    'a lone * star',
    '*',
    '~5 to ~10, or 1~2~3',
    'List<T> and a[0] and #1',
    '-5 degrees',
    '>= 5 items',
    '| not a table',
    '&#27;[2J &#x9b; &#10; &#x202e; &unknown;',
  ])('%s survives as typed', (text) => {
    expect(render(text, 80)).toBe(`${text}\n`);
  });

  test.each([
    ['\\*a\\* &lt;b&gt; &#233; &amp;lt; `&lt;`', '*a* <b> é &lt; &lt;'],
    ['[https://a.example](https://a.example) <https://b.example>', 'https://a.example https://b.example'],
    ['![a chart](c.png "the title")', 'a chart (c.png)'],
    ['[see [1] here](u)', 'see [1] here (u)'],
    ['***a** b* and _c d_', 'a b and c d'],
    ['这是**注意：**重点[链接](u)。', '这是注意：重点链接 (u)。'],
    ['\n\na\n\n\n\nb\n\n', 'a\n\nb'],
  ])('%j', (text, shown) => {
    expect(lines(text, 80).join('\n')).toBe(shown);
  });

  test('an entity in a URL gives no control character', () => {
    expect(strip(render('[a](b&#27;c&#7;) ![&#27;](d) <https://e.example/&#27;>', 80)).trim()).not.toMatch(
      /\p{Cc}/u,
    );
  });

  test('no text, no output', () => {
    expect(render(' \n\n')).toBe('');
  });

  test('a word too long for a row fills rows', () => {
    expect(lines(`- ${'a_'.repeat(209)}b`)).toEqual([
      `• ${'a_'.repeat(19)}`,
      ...Array(10).fill(`  ${'a_'.repeat(19)}`),
      '  b',
    ]);
  });

  test('emoji are two columns wide and never split', () => {
    expect(lines('👨‍👩‍👧'.repeat(60))).toEqual(Array(3).fill('👨‍👩‍👧'.repeat(20)));
  });

  test('a new width applies from the next word', () => {
    let width = 40;
    const stream = new MarkdownStream({ width: () => width });
    const before = stream.push('one two three ');
    width = 15;
    expect(before + stream.push('four') + stream.end()).toBe('one two three\nfour\n');
  });
});

describe('timing', () => {
  test.each([
    ['Hello wor', 'Hello'],
    ['- one two', '• one'],
    ['2 * 3 snake_case a[0] next', '2 * 3 snake_case a[0]'],
    ['今天天气很好', '今天天气很'],
    ['so **not yet shown ', 'so'],
    ['so **now shown** ', 'so now shown'],
    ['so **never closed\n', 'so **never closed\n'],
    ['| a |\n|---|\n| b |\n', ''],
    ['| a |\n|---|\n| b |\n\n', 'a\n─\nb\n'],
  ])('after %j', (text, shown) => {
    expect(strip(open().push(text))).toBe(shown);
  });

  test('an open span is held for 200 characters', () => {
    const stream = open();
    expect(stream.push(`*${'word '.repeat(39)}`)).toBe('');
    expect(stream.push('word word')).toMatch(/^\*word word/);
  });

  test('a stray opener does not spoil a later span', () => {
    expect(lines(`*args ${'word '.repeat(37)}**one two three** end`, 400)[0]).toMatch(
      /word one two three end$/,
    );
  });

  test('a table beyond the limit prints in parts', () => {
    const stream = open();
    const rows = TABLE_LIMIT / 10 + 5;
    const early = stream.push(`| head |\n|---|\n${'| row123 |\n'.repeat(rows)}`);
    expect(early.match(/row123/g)).toHaveLength(rows - 5);
    expect(stream.end()).toBe('row123\n'.repeat(5));
  });
});

describe('code', () => {
  test('is verbatim and not wrapped, and has no fences', () => {
    const code = ['\tif (a) **b** &lt;', '', '', '```', `# ${'long '.repeat(90)}`];
    expect(lines(['````md', ...code, '````', '*c*'].join('\n'))).toEqual(['┌── md', ...code, '└──', 'c']);
  });

  test('loses the margin of its list or quote', () => {
    expect(lines('1. Run\n   ```\n   a\n     b\n   ```')).toEqual(['1. Run', '┌──', 'a', '  b', '└──']);
    expect(lines('> ```\n> a > b\n*c*')).toEqual(['┌──', 'a > b', 'c']);
  });
});

describe('tables', () => {
  test('too many columns become records', () => {
    const table =
      '|Location|Forecast|Humidity|Pressure|\n|-|-|-|-|\n|Oslo|Sun|40%|1013|\n|Rome|Rain|90%|990|';
    expect(lines(table).join('\n')).toBe(
      'Location: Oslo\nForecast: Sun\nHumidity: 40%\nPressure: 1013\n\n' +
        'Location: Rome\nForecast: Rain\nHumidity: 90%\nPressure: 990',
    );
  });

  test('escaped pipes, extra cells, missing cells and <br> lose nothing', () => {
    expect(lines('|a|b|\n|-|-|\n|c\\|d|e|f|\n|g<br>h|').filter((line) => !line.includes('┼'))).toEqual([
      'a   │ b',
      'c|d │ e|f',
      'g   │ ',
      'h   │ ',
    ]);
  });
});

describe('any text', () => {
  const marks = [
    ' ',
    ' ',
    ' ',
    '\n',
    '\n\n',
    '\t',
    '*',
    '**',
    '_',
    '~~',
    '`',
    '[',
    ']',
    '](',
    ')',
    '\\',
    '|',
    '<',
    '&',
  ];
  const blocks = [
    '\n- ',
    '\n  1. ',
    '\n> ',
    '\n# ',
    '\n- [x] ',
    '\n---\n',
    '\n| ',
    '\n|a|b|c|\n|-|:-:|-:|\n|',
  ];
  const words = [
    'word',
    'é',
    '漢字',
    '。',
    '😀',
    '👨‍👩‍👧',
    '🇳🇴',
    'w'.repeat(90),
    '漢'.repeat(70),
    '> '.repeat(15),
  ];
  const text = (parts) =>
    fc.array(fc.constantFrom(...parts), { maxLength: 120, size: 'max' }).map((all) => all.join(''));
  const anything = text([...marks, ...blocks, ...words, '\n```\n']);
  const width = fc.integer({ min: 10, max: 120 });
  const check = (property) => fc.assert(property, { seed: 5, numRuns: 100 });

  test('renders the same however it is split, and no piece leaves a style open', () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
    const closers = { 1: 22, 2: 22, 3: 23, 4: 24, 9: 29, 35: 39, 36: 39 };
    check(
      fc.property(anything, width, fc.boolean(), sizes, (source, columns, dim, steps) => {
        const stream = open(columns, dim);
        const pieces = [];
        for (let at = 0; at < source.length; ) {
          const step = steps[pieces.length % steps.length];
          pieces.push(stream.push(source.slice(at, at + step)));
          at += step;
        }
        pieces.push(stream.end());
        expect(pieces.join('')).toBe(render(source, columns, dim));
        expect(strip(pieces.join(''))).toMatch(/^(?:[\P{Cc}\n\t]*\n)?$/u);
        for (const piece of pieces.filter(Boolean)) {
          const awaited = new Set();
          for (const [, code] of piece.matchAll(/\p{Cc}\[(\d+)m/gu)) {
            if (closers[code]) awaited.add(closers[code]);
            else awaited.delete(Number(code));
          }
          expect([awaited.size, piece.isWellFormed()]).toEqual([0, true]);
        }
      }),
    );
  });

  test('fits the width outside code', () => {
    const noFences = text([...marks, ...blocks, ...words]).filter((source) => !/```|~~~/.test(source));
    check(
      fc.property(noFences, width, (source, columns) => {
        expect(lines(source, columns).filter((line) => stringWidth(line) > columns)).toEqual([]);
      }),
    );
  });

  test('loses no word', () => {
    const letters = (shown) => shown.match(/[wordé漢字😀]/gu)?.length ?? 0;
    check(
      fc.property(anything, width, (source, columns) => {
        expect(letters(render(source, columns))).toBe(letters(source));
      }),
    );
  });
});
