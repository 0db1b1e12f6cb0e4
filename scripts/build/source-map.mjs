import { readFileSync, writeFileSync } from 'node:fs';
import { decode, encode } from '@jridgewell/sourcemap-codec';

/** The map is for finding our own bugs, so it keeps only the lines of `src/`, at a tenth of the size. */
export function shrinkSourceMap(file) {
  const { sources, mappings } = JSON.parse(readFileSync(file, 'utf8'));
  const ours = sources.map((path) =>
    path.includes('node_modules/') ? '' : path.replace(/.*\/src\//, 'src/'),
  );
  const lines = decode(mappings).map((segments) =>
    segments
      .map(([column, source, line]) => (ours[source] ? [column, source, line, 0] : [column]))
      .filter(
        ([, source, line], index, all) => source !== all[index - 1]?.[1] || line !== all[index - 1]?.[2],
      ),
  );
  writeFileSync(file, JSON.stringify({ version: 3, sources: ours, names: [], mappings: encode(lines) }));
}
