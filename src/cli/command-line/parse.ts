import { Command, CommanderError } from 'commander';
import { McpChatError } from '../../base/errors.ts';
import { VERSION } from '../../base/version.ts';
import type { Options } from './options.ts';
import { SUBCOMMANDS } from './subcommands.ts';
import { type CommandName, describeCommand, SERVER_FORMS, SYNTAX } from './syntax.ts';

export interface Invocation {
  command: CommandName;
  options: Options;
  /** The command's own words, such as a tool's name and arguments. */
  operands: string[];
  /** The server's command and its arguments. */
  launch: string[];
}

/** For `--help` and `--version`, it returns the text to print. */
export function parseCommandLine(argv: string[]): Invocation | string {
  const { command, rest } = findCommand(argv);
  const hasOperands = SYNTAX[command].operands !== undefined;
  const [ours, afterDashes] = hasOperands ? splitAtDashes(rest) : [rest, []];
  let printed = '';
  const parser = parserFor(command).configureOutput({
    writeOut: (text) => (printed += text),
    writeErr: () => {},
  });
  try {
    parser.parse(ours, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return printed.trimEnd();
    const problem = error.message.replace(/^error: /, '').replace('\n', ' ');
    throw new McpChatError('usage', `${problem}\nSee \`${parser.name()} --help\`.`);
  }

  const [operands, launch] = hasOperands ? [parser.args, afterDashes] : [[], parser.args];
  const invocation = { command, options: parser.opts<Options>(), operands, launch };
  const mistake = mistakeInServer(invocation) ?? mistakeInWords(invocation);
  if (mistake) throw new McpChatError('usage', mistake);
  return invocation;
}

function splitAtDashes(words: string[]): [string[], string[]] {
  const at = words.indexOf('--');
  return at === -1 ? [words, []] : [words.slice(0, at), words.slice(at + 1)];
}

/** How many ways of naming a server the command line uses. */
export function serversNamed({ options, launch }: Invocation): number {
  return [launch[0], options.demo, options.url, options.config].filter((form) => form !== undefined).length;
}

function mistakeInServer(invocation: Invocation): string | undefined {
  const { command, options, operands } = invocation;
  const named = serversNamed(invocation);
  // The second operand of `diff` stands in for a server, and a suite can name its own.
  const takesServer =
    SYNTAX[command].usage.includes('SERVER') && !(command === 'diff' && operands.length === 2);
  if (!takesServer) return named > 0 ? usageOf(command) : undefined;

  if (named > 1) return 'Give only one of a command, --demo, --url and --config.';
  if (named === 0 && command !== 'test') {
    const advice = operands.length > 0 ? 'Put -- before its command.' : 'To try one: mcp-chat --demo';
    return `Name a server. ${advice}\n\n${SERVER_FORMS}\n\nSee \`${nameOf(command)} --help\`.`;
  }
  if (options.server && options.config === undefined) return '--server picks from a file: add --config FILE.';
  return undefined;
}

function mistakeInWords({ command, options, operands }: Invocation): string | undefined {
  const [fewest, most] = SYNTAX[command].operands ?? [0, 0];
  if (operands.length < fewest || operands.length > most) return usageOf(command);
  const isRepl = command === 'chat' && options.print === undefined;
  if (isRepl && (options.json || options.jsonl)) {
    return '--json and --jsonl go with -p TEXT, or with a command such as `tools`.';
  }
  if (isRepl && options.attach) return '--attach goes with -p TEXT. In the chat, type /attach FILE.';
  if (isRepl && options.dryRun) return '--dry-run goes with -p TEXT.';
  const fromStdin = [options.print, ...(options.attach ?? [])].filter((word) => word === '-');
  if (fromStdin.length > 1) return 'Standard input can be read only once, so give - only once.';
  return undefined;
}

/** A subcommand is the first word that is not one of our options, unless `--` comes before it. */
function findCommand(argv: string[]): { command: CommandName; rest: string[] } {
  const scanner = new Command()
    .passThroughOptions()
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  const everyOption = Object.values(SYNTAX).flatMap(({ options }) => options);
  for (const flags of new Set(everyOption.map((option) => option.flags))) scanner.option(flags);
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
  const { usage, options, operands } = SYNTAX[command];
  const parser = new Command(nameOf(command))
    .usage(`[options] ${usage}`.trim())
    .description(describeCommand(command))
    .passThroughOptions(operands === undefined)
    .allowExcessArguments()
    .exitOverride();
  for (const option of options) parser.addOption(option);
  return parser
    .optionsGroup('Output:')
    .version(VERSION, '--version', 'print the version')
    .helpOption('-h, --help', 'print this help');
}

function nameOf(command: CommandName): string {
  return command === 'chat' ? 'mcp-chat' : `mcp-chat ${command}`;
}

function usageOf(command: CommandName): string {
  return `Usage: ${nameOf(command)} ${SYNTAX[command].usage}`.trim();
}
