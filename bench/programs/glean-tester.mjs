// Live tests through the library of Glean's tester, which spares it the start of Playwright's runner:
//   glean-tester.mjs NODE_MODULES JOBS FILE
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [modules, jobs, file] = process.argv.slice(2);
const tester = await import(pathToFileURL(join(modules, '@gleanwork/mcp-server-tester/dist/index.js')));
const { server, cases } = JSON.parse(readFileSync(file, 'utf8'));

const client = await tester.createMCPClientForConfig({ transport: 'stdio', ...server });
const { passed } = await tester.runEvalDataset(
  { dataset: { name: 'bench', cases }, concurrency: Number(jobs) },
  { mcp: tester.createMCPFixture(client) },
);
console.log(`${passed} passed`);
await client.close();
