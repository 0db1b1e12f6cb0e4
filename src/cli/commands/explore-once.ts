import { McpChatError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import { AmbiguousName } from '../../mcp/catalog.ts';
import type { Run } from '../context/context.ts';
import { EXIT_CODES } from '../exit-codes.ts';
import { call } from '../explorer/call.ts';
import type { Answer, Command } from '../explorer/command.ts';
import { prompt, prompts } from '../explorer/prompts.ts';
import { read, resources } from '../explorer/resources.ts';
import { tools } from '../explorer/tools.ts';

const LISTS: Record<string, Command['run']> = { tools, resources, prompts };
const REQUESTS: Record<string, Command['run']> = { call, read, prompt };

/** One of the explorer's commands, for a script: the result alone on stdout, and an exit code. */
export async function subcommand(run: Run): Promise<number> {
  const { command, operands, options } = run.invocation;
  const perform = LISTS[command] ?? REQUESTS[command];
  if (!perform) throw new McpChatError('usage', `There is no command ${command}.`);

  const answer = await perform(operands, { run, signal: run.signal }).catch((error: unknown) => {
    throw blamingConnection(error, run);
  });
  const incomplete = command in LISTS ? run.connectError : undefined;
  const error = answer.error ?? incomplete ?? (options.strict ? await strictError(run) : undefined);
  const exitCode = finish(run, { ...answer, error });
  if (error) run.serverOutput.showError(error);
  return exitCode;
}

/** Prints an answer in the form that was asked for, and gives its exit code. */
export function finish({ terminal, invocation }: Run, { text, bytes, json, error }: Answer): number {
  const failure = error && { code: error.code, message: error.message };
  if (invocation.options.json) terminal.printJson(failure ? { ...json, error: failure } : json, 2);
  else if (bytes && terminal.isOutputPiped) terminal.printBytes(bytes);
  else if (text !== undefined) terminal.print(text);
  return error ? EXIT_CODES[error.code] : 0;
}

/** A tool that was not found may well be on the server that did not connect. */
function blamingConnection(error: unknown, { connectError }: Run): unknown {
  if (!connectError || !(error instanceof McpChatError)) return error;
  if (error.code !== 'unknown_tool' || error instanceof AmbiguousName) return error;
  return new McpChatError('connect', `${connectError.message} ${error.message}`);
}

async function strictError(run: Run): Promise<McpChatError | undefined> {
  // Stray text may sit in the server's buffer until it exits.
  await run.close();
  const { findings } = run.serverOutput;
  if (findings === 0) return undefined;
  return new McpChatError('server', `--strict: ${count(findings, 'warning')} about the server.`);
}
