import { Command, CommanderError, type Option } from 'commander';
import { McpChatError } from '../base/errors.ts';
import { VERSION } from '../base/version.ts';
import { SUBCOMMANDS } from '../config/subcommands.ts';
import * as flags from './options.ts';

export type CommandName = 'chat' | (typeof SUBCOMMANDS)[number];

export interface Invocation {
  command: CommandName;
  options: flags.Options;
  /** The command's own words, such as a tool's name and arguments. */
  operands: string[];
  /** The server's command and its arguments. */
  launch: string[];
}

interface Syntax {
  usage: string;
  summary: string;
  options: Option[];
  /** The fewest and the most. Without it, the first word that is no option starts the server's command. */
  operands?: [number, number];
}

const CONNECTING = [...flags.SERVER_OPTIONS, ...flags.DETAIL, ...flags.QUIET];
const SCRIPTED = [...CONNECTING, ...flags.JSON_OUTPUT, ...flags.STRICT];
const LOCAL = [...flags.JSON_OUTPUT, ...flags.QUIET];
const CHATTING = [
  flags.MODEL_OPTIONS,
  flags.CONSENT_OPTIONS,
  flags.REPL_OPTIONS,
  flags.RESUME_OPTIONS,
  flags.NO_SAVE,
].flat();

const SYNTAX: Record<CommandName, Syntax> = {
  chat: {
    usage: 'SERVER',
    summary: "Talk to Claude with an MCP server's tools. With no API key, list the tools.",
    options: [...CHATTING, ...CONNECTING, ...flags.JSON_OUTPUT, ...flags.JSONL_OUTPUT],
  },
  shell: {
    usage: 'SERVER',
    summary: 'Explore a server by hand',
    options: [...flags.REPL_OPTIONS, ...flags.NO_SAVE, ...CONNECTING],
  },
  tools: {
    usage: '[NAME] SERVER',
    summary: 'List the tools, or show one whole',
    options: SCRIPTED,
    operands: [0, 1],
  },
  call: { usage: 'TOOL [ARGS] SERVER', summary: 'Call a tool', options: SCRIPTED, operands: [1, Infinity] },
  resources: {
    usage: 'SERVER',
    summary: 'List the resources and templates',
    options: SCRIPTED,
    operands: [0, 0],
  },
  read: { usage: 'URI SERVER', summary: 'Read a resource', options: SCRIPTED, operands: [1, 1] },
  prompts: { usage: 'SERVER', summary: 'List the prompts', options: SCRIPTED, operands: [0, 0] },
  prompt: {
    usage: 'NAME [ARGS] SERVER',
    summary: 'Get a prompt',
    options: SCRIPTED,
    operands: [1, Infinity],
  },
  check: { usage: 'SERVER', summary: 'Find what is wrong with a server', options: SCRIPTED },
  conversations: {
    usage: '',
    summary: 'List or delete saved conversations',
    options: [...flags.DELETE, ...LOCAL],
    operands: [0, 0],
  },
  logout: { usage: 'URL', summary: "Forget a server's OAuth tokens", options: LOCAL, operands: [1, 1] },
};

export const SERVER_FORMS = `SERVER is one of:
  -- COMMAND [ARG…]   launch it; all that follows -- is the server's
  --demo              the bundled weather server
  --url URL           a remote server
  --config FILE       the servers in another host's config file`;

const ARGS_FORMS = `ARGS is one JSON object (- reads it from stdin), or words:
  key=value           typed by the schema; repeat the key for an array
  key:=JSON           a literal
  key@=FILE           the file's text`;

/** Gives the text to print for `--help` and `--version`. */
export function parseCommandLine(argv: string[]): Invocation | string {
  const { command, rest } = findCommand(argv);
  const { usage, operands: range } = SYNTAX[command];
  const dashes = range ? rest.indexOf('--') : -1;
  let printed = '';
  const parser = parserFor(command).configureOutput({
    writeOut: (text) => (printed += text),
    writeErr: () => {},
  });
  try {
    parser.parse(dashes === -1 ? rest : rest.slice(0, dashes), { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return printed.trimEnd();
    const problem = error.message.replace(/^error: /, '').replace('\n', ' ');
    throw new McpChatError('usage', `${problem}\nSee \`${parser.name()} --help\`.`);
  }

  const options = parser.opts<flags.Options>();
  if (command === 'chat' && options.print === undefined && (options.json || options.jsonl)) {
    throw new McpChatError('usage', '--json and --jsonl go with -p TEXT, or with a command such as `tools`.');
  }
  if (!range) return { command, options, operands: [], launch: parser.args };

  const launch = dashes === -1 ? [] : rest.slice(dashes + 1);
  const takesServer = usage.endsWith('SERVER');
  if (parser.args.length < range[0] || parser.args.length > range[1] || (launch.length > 0 && !takesServer)) {
    const hint = takesServer && dashes === -1 ? "\nPut -- before the server's command, or try --demo." : '';
    throw new McpChatError('usage', `Usage: ${parser.name()} ${usage}${hint}`);
  }
  return { command, options, operands: parser.args, launch };
}

/** A subcommand is the first word that is not one of our options, unless `--` comes before it. */
function findCommand(argv: string[]): { command: CommandName; rest: string[] } {
  const scanner = new Command()
    .passThroughOptions()
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  for (const option of new Set(Object.values(SYNTAX).flatMap(({ options }) => options)))
    scanner.option(option.flags);
  try {
    const at = argv.length - scanner.parseOptions(argv).operands.length;
    const command = SUBCOMMANDS.find((name) => name === argv[at]);
    if (command && argv[at - 1] !== '--') return { command, rest: argv.toSpliced(at, 1) };
  } catch {
    // An option lacks its value, which the real parse reports.
  }
  return { command: 'chat', rest: argv };
}

function parserFor(command: CommandName): Command {
  const { usage, summary, options, operands } = SYNTAX[command];
  const parser = new Command(command === 'chat' ? 'mcp-chat' : `mcp-chat ${command}`)
    .usage(`[options] ${usage}`.trim())
    .description(describe(command, summary, usage))
    .passThroughOptions(operands === undefined)
    .allowExcessArguments()
    .exitOverride();
  for (const option of options) parser.addOption(option);
  return parser
    .optionsGroup('Output:')
    .version(VERSION, '--version', 'print the version')
    .helpOption('-h, --help', 'print this help');
}

function describe(command: CommandName, summary: string, usage: string): string {
  const subcommands = SUBCOMMANDS.map(
    (name) => `  ${`${name} ${SYNTAX[name].usage}`.padEnd(27)}${SYNTAX[name].summary}`,
  );
  return [
    summary,
    usage.includes('SERVER') && SERVER_FORMS,
    usage.includes('ARGS') && ARGS_FORMS,
    command === 'chat' && `Commands, which need no key:\n${subcommands.join('\n')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
