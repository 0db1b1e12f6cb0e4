import { type Job, runOnce, type Sample } from './run.ts';
import { options } from './setting.ts';

/** One line of the table. Lower is better. */
export interface Figure {
  work: string;
  value: number;
  unit: '×' | ' MB' | '';
  must?: number;
  aim?: number;
  detail: string;
}

export type Rows = Record<string, () => Promise<Figure[]>>;

/** Each job's medians. The jobs take turns, so that a change in the machine's load falls on all of them. */
export async function interleave<Name extends string>(
  jobs: Record<Name, Job>,
  usualRuns: number,
): Promise<(name: Name) => Sample> {
  const entries = Object.entries<Job>(jobs).map(([name, job]) => ({ name, job, samples: [] as Sample[] }));
  // One run of each fills the system's file cache, and is not counted.
  for (const { job } of entries) await runOnce(job);
  for (let round = 0; round < Number(options.runs ?? usualRuns); round++) {
    for (const { job, samples } of round % 2 ? entries.toReversed() : entries)
      samples.push(await runOnce(job));
  }
  return (wanted) => {
    const samples = entries.find(({ name }) => name === wanted)?.samples ?? [];
    const of = (field: keyof Sample): number => median(samples.map((sample) => sample[field]));
    return { ms: of('ms'), printedMs: of('printedMs'), peakMB: of('peakMB'), cpuMs: of('cpuMs') };
  };
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export function timeRatio(ms: number, baseMs: number): Pick<Figure, 'value' | 'unit' | 'detail'> {
  return { value: ms / baseMs, unit: '×', detail: `${ms.toFixed(0)} ms against ${baseMs.toFixed(0)} ms` };
}
