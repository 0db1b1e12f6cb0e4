import type { Option } from 'commander';
import * as flags from './options.ts';
import { SUBCOMMANDS } from './subcommands.ts';

export type CommandName = 'chat' | (typeof SUBCOMMANDS)[number];

interface Syntax {
  usage: string;
  summary: string;
  options: Option[];
  /** The fewest and the most operands. Without this, the first word that is not an option starts the server's command. */
  operands?: [number, number];
}

const CONNECTING = [...flags.SERVER_OPTIONS, ...flags.OAUTH_OPTIONS, ...flags.DETAIL, ...flags.QUIET];
const SCRIPTED = [...CONNECTING, ...flags.JSON_OUTPUT, ...flags.strict('a warning about the server')];
const LOCAL = [...flags.JSON_OUTPUT, ...flags.QUIET];
const CHATTING = [
  flags.ONE_SHOT_OPTIONS,
  flags.MODEL_OPTIONS,
  flags.ASK,
  flags.TOOL_OPTIONS,
  flags.REPL_OPTIONS,
  flags.RESUME_OPTIONS,
  flags.NO_SAVE,
].flat();

export const SYNTAX: Record<CommandName, Syntax> = {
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
    summary: 'List the tools, or show one in full',
    options: SCRIPTED,
    operands: [0, 1],
  },
  call: {
    usage: 'TOOL [ARGS] SERVER',
    summary: 'Call a tool',
    options: [...flags.CALL_OPTIONS, ...SCRIPTED],
    operands: [1, Infinity],
  },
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
  check: {
    usage: 'SERVER',
    summary: 'Find what is wrong with a server',
    options: [...flags.IGNORE, ...flags.TOKEN_BUDGET, ...SCRIPTED],
  },
  test: {
    usage: '[FILE] [SERVER]',
    summary: 'Check that Claude still uses a server correctly',
    options: [
      flags.TEST_OPTIONS,
      flags.MODEL_OPTIONS,
      flags.TOOL_OPTIONS,
      flags.REPL_OPTIONS,
      CONNECTING,
      flags.JSON_OUTPUT,
      flags.MARKDOWN,
      flags.REPORT_FILES,
      flags.strict('a stale recording'),
    ].flat(),
    operands: [0, 1],
  },
  snapshot: { usage: 'SERVER', summary: "Print a server's interface, to commit", options: CONNECTING },
  diff: {
    usage: 'OLD (NEW | SERVER)',
    summary: 'Find the changes that break callers',
    options: [
      flags.IGNORE,
      flags.SUITE,
      CONNECTING,
      flags.JSON_OUTPUT,
      flags.MARKDOWN,
      flags.strict('a change that needs review'),
    ].flat(),
    operands: [1, 2],
  },
  conversations: {
    usage: '',
    summary: 'List or delete saved conversations',
    options: [...flags.DELETE, ...LOCAL],
    operands: [0, 0],
  },
  logout: { usage: 'URL', summary: "Forget a server's OAuth tokens", options: LOCAL, operands: [1, 1] },
};

const EXAMPLES = `To start with:
  mcp-chat --demo             chat with the bundled weather server
  mcp-chat -- ./server        chat with yours; the key is ANTHROPIC_API_KEY
  mcp-chat shell -- ./server  call its tools by hand, with no key
  mcp-chat check -- ./server  find what is wrong with it`;

export const SERVER_FORMS = `SERVER is one of:
  -- COMMAND [ARG…]   launch it; all that follows -- is the server's
  --demo              the bundled weather server
  --url URL           a remote server
  --config FILE       the servers in another host's config file`;

const ARGS_FORMS = `ARGS is one JSON object (- reads it from stdin), or words:
  key=value           typed by the schema; repeat the key for an array
  a.b=value           a field of an object; a.0.b for an item of an array
  key:=JSON           a literal
  key@=FILE           the file's text`;

/** What `--help` says above the options. */
export function describeCommand(command: CommandName): string {
  const { summary, usage } = SYNTAX[command];
  const paragraphs = [summary];
  if (command === 'chat') paragraphs.push(EXAMPLES);
  if (usage.includes('SERVER')) paragraphs.push(SERVER_FORMS);
  if (usage.includes('ARGS')) paragraphs.push(ARGS_FORMS);
  if (command === 'chat') {
    const rows = SUBCOMMANDS.map(
      (name) => `  ${`${name} ${SYNTAX[name].usage}`.padEnd(27)}${SYNTAX[name].summary}`,
    );
    paragraphs.push(`Commands:\n${rows.join('\n')}`);
  }
  return paragraphs.join('\n\n');
}
