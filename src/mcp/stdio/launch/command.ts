import { extname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Advice } from '../../../base/advice.ts';
import { McpChatError } from '../../../base/errors.ts';
import type { StdioSpec } from '../../../config/server-spec.ts';
import { explainMissing, quoted } from './missing-command.ts';
import { findProgram, headOf, isBareName, statOf } from './programs.ts';

interface Launch {
  command: string;
  args: string[];
}

type Interpreter = (script: string, spec: StdioSpec) => Launch;

const WINDOWS = process.platform === 'win32';
const NOT_EXECUTABLE = 'it is not executable.';

const INTERPRETERS: Record<string, Interpreter> = {
  '.js': withNode,
  '.mjs': withNode,
  '.cjs': withNode,
  '.ts': withTsx,
  '.mts': withTsx,
  '.py': withPython,
};

/** What to spawn for a server: its command, or the interpreter of a script that can't run by itself. */
export function resolveCommand(spec: StdioSpec): Launch {
  const { command, args, cwd = '.' } = spec;
  // Node would report this as the command being missing.
  if (!statOf(cwd)?.isDirectory()) {
    throw cannotLaunch(spec, `its working directory, ${cwd}, is not a folder.`);
  }

  const file = resolve(cwd, command);
  const stats = statOf(file);
  const interpreter = stats?.isFile() ? INTERPRETERS[extname(file).toLowerCase()] : undefined;
  // Windows counts .js as executable, and would hand it to Windows Script Host.
  if (WINDOWS && interpreter) return interpreter(file, spec);
  if ((WINDOWS || isBareName(command)) && findProgram(command, spec)) return { command, args };
  if (!stats?.isFile()) {
    const { message, advice } = explainMissing(spec);
    throw new McpChatError('connect', message, { advice });
  }

  const obstacle = obstacleToRunning(file, spec);
  if (!obstacle) return { command: file, args };
  if (interpreter) return interpreter(file, spec);
  throw cannotLaunch(
    spec,
    obstacle,
    obstacle === NOT_EXECUTABLE ? [{ remedy: 'run', command: `chmod +x ${quoted(file)}` }] : [],
  );
}

/** Why the system can't execute this file as it is. */
function obstacleToRunning(file: string, spec: StdioSpec): string | undefined {
  if (!findProgram(file, spec))
    return WINDOWS ? `${NOT_EXECUTABLE} Put its interpreter before it.` : NOT_EXECUTABLE;
  const head = headOf(file);
  if (WINDOWS || head === undefined) return undefined;

  const [firstLine = ''] = head.split('\n', 1);
  const program = /^#!\s*(\S+)/.exec(firstLine)?.[1];
  if (program === undefined) {
    const isBinary = head.includes('\0');
    return isBinary
      ? undefined
      : 'it does not start with a #! line. Add one, or put its interpreter before it.';
  }
  if (firstLine.endsWith('\r')) return 'its #! line ends in CRLF. Save the file with LF line endings.';
  if (/\.m?ts$/.test(file) && /\bnode$/.test(firstLine)) return 'its #! line is meant for the compiled file.';
  if (!findProgram(program, spec)) return `its #! line names ${program}, which is not there.`;
  return undefined;
}

function withNode(script: string, spec: StdioSpec): Launch {
  return { command: process.execPath, args: [script, ...spec.args] };
}

/** The `tsx` command would start a second process; as a loader it leaves just one to stop. */
function withTsx(script: string, spec: StdioSpec): Launch {
  const loader = findTsx(script) ?? findTsx(join(resolve(spec.cwd ?? '.'), 'package.json'));
  if (!loader) {
    throw cannotLaunch(spec, 'TypeScript needs tsx, which this project lacks.', [
      { remedy: 'run', command: 'npm install --save-dev tsx' },
      { remedy: 'launch-with', command: `npx -y tsx ${quoted(spec.command)}` },
    ]);
  }
  return { command: process.execPath, args: ['--import', pathToFileURL(loader).href, script, ...spec.args] };
}

function findTsx(importer: string): string | undefined {
  try {
    return process.getBuiltinModule('node:module').createRequire(importer).resolve('tsx');
  } catch {
    return undefined;
  }
}

function withPython(script: string, spec: StdioSpec): Launch {
  const python = WINDOWS ? 'python' : 'python3';
  if (findProgram(python, spec)) return { command: python, args: [script, ...spec.args] };
  throw cannotLaunch(spec, `${python} is not on PATH. Install Python, or name the program that runs it.`, [
    { remedy: 'launch-with', command: `uv run ${quoted(spec.command)}` },
  ]);
}

function cannotLaunch(spec: StdioSpec, reason: string, advice?: Advice[]): McpChatError {
  return new McpChatError('connect', `Can't launch ${spec.command}: ${reason}`, { advice });
}
