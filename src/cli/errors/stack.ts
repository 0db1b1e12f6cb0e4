import { existsSync, readFileSync } from 'node:fs';

const PLACE_IN_BUNDLE = /(?<=\(|at )[^(\n]*\bmain\.js:(\d+):(\d+)/g;

/** The frames of a stack, with each place in the minified bundle replaced by its file and line in `src/`. */
export function sourceStack({ stack = '' }: Error): string {
  const frames = stack.slice(Math.max(0, stack.search(/^ +at /m)));
  // The build puts the map beside this code.
  const mapFile = new URL('main.js.map', import.meta.url);
  if (!existsSync(mapFile)) return frames;
  const { SourceMap } = process.getBuiltinModule('node:module');
  const map = new SourceMap(JSON.parse(readFileSync(mapFile, 'utf8')));

  return frames.replace(PLACE_IN_BUNDLE, (place, line: string, column: string) => {
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    // The libraries are not mapped.
    const isOurs =
      'originalSource' in entry && entry.originalSource && entry.generatedLine === Number(line) - 1;
    return isOurs ? `${entry.originalSource}:${entry.originalLine + 1}` : place;
  });
}
