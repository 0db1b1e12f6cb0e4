import { McpChatError } from '../base/errors.ts';
import { count } from '../base/text.ts';
import { EXIT_CODES } from './exit-codes.ts';
import { call } from './explorer/call.ts';
import type { Answer, Command } from './explorer/command.ts';
import { prompt, prompts } from './explorer/prompts.ts';
import { read, resources } from './explorer/resources.ts';
import { tools } from './explorer/tools.ts';
import type { Run } from './run.ts';

const LISTS: Record<string, Command['run']> = { tools, resources, prompts };
const REQUESTS: Record<string, Command['run']> = { call, read, prompt };

/** One of the explorer's commands, for a script: the result alone on stdout, and an exit code. */
export async function subcommand(run: Run): Promise<number> {
  const { command, operands, options } = run.invocation;
  const perform = LISTS[command] ?? REQUESTS[command];
  if (!perform) throw new McpChatError('usage', `There is no command ${command}.`);

  const answer = await perform(operands, { run, signal: run.signal }).catch((error: unknown) => {
    // The tool may well be on the server that did not connect.
    throw error instanceof McpChatError && error.code === 'unknown_tool'
      ? (run.connectError ?? error)
      : error;
  });
  const { findings } = run.serverOutput;
  const strictError =
    options.strict &&
    findings > 0 &&
    new McpChatError('server', `--strict: ${count(findings, 'warning')} about the server.`);
  const error = answer.error ?? ((command in LISTS && run.connectError) || strictError || undefined);
  const exitCode = finish(run, { ...answer, error });
  if (error) run.serverOutput.showError(error);
  return exitCode;
}

/** Prints an answer in the form that was asked for, and gives its exit code. */
export function finish({ terminal, invocation }: Run, { text, bytes, json, error }: Answer): number {
  if (invocation.options.json)
    terminal.printJson(error ? { ...json, error: { code: error.code, message: error.message } } : json, 2);
  else if (bytes && terminal.isOutputPiped) terminal.printBytes(bytes);
  else if (text !== undefined) terminal.print(text);
  return error ? EXIT_CODES[error.code] : 0;
}
