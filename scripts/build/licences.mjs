import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const LICENCE_FILE = /^(licen[cs]e|notice|copying)([-.](?!.*\.([cm]?[jt]s|map)$).*)?$/i;
/** The MCP SDK's files hold copies of other packages, each under a comment such as this. */
const INLINED = /^\/\/#region .*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm;

/** The licence texts of every package that has code in these builds. */
export function licencesOf(metafiles) {
  const files = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([file, { bytesInOutput }]) => bytesInOutput > 0 && file.includes('node_modules/'))
    .map(([file]) => file);
  const folders = new Set([...new Set(files)].flatMap(packagesIn));
  const sections = new Set([...folders].map(sectionFor));
  const preface = 'The files in this folder contain code from these packages.';
  return `${[preface, ...[...sections].sort()].join(`\n\n${'='.repeat(80)}\n`)}\n`;
}

function packagesIn(file) {
  const [own] = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file);
  const inlined = [...readFileSync(file, 'utf8').matchAll(INLINED)];
  return [own, ...inlined.map(([, name]) => `node_modules/${name}`)];
}

function sectionFor(folder) {
  const manifest = join(folder, 'package.json');
  if (!existsSync(manifest))
    throw new Error(`A bundle holds a copy of ${folder}. Install it, for its licence.`);
  const { name, license, author } = JSON.parse(readFileSync(manifest, 'utf8'));
  // At any depth, since code that a package has taken in keeps its licence beside it.
  const texts = readdirSync(folder, { recursive: true })
    .filter((file) => LICENCE_FILE.test(basename(file)) && !file.includes('node_modules'))
    .sort()
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (!license) throw new Error(`${name} is bundled, but names no licence.`);
  const instead = `By ${author?.name ?? author}. The package names its licence, but ships no text of it.`;
  return `${name} (${license})\n\n${texts.join('\n\n') || instead}`;
}
