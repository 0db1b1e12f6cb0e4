import type { Tool } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { isToolEnabled } from '../../config/server-spec.ts';
import type { Connection } from '../connection.ts';
import type { ServerContext } from '../context.ts';
import { keepElicitations, RpcError } from '../errors.ts';
import type { Elicitation } from '../options.ts';
import { originalOf } from '../repair/answers.ts';
import { withExactNumbers } from '../repair/numbers.ts';
import { readToolResult, type ToolResult } from '../repair/results.ts';
import type { CallOptions, RequestSettings, RunningRequest } from '../running-request.ts';
import type { Supervisor } from '../supervisor.ts';
import type { ToolCache } from './cache.ts';
import { OutputSchemas, type OutputVerdict } from './output-schemas.ts';

const HEADER_MISMATCH = -32020;

export interface CheckedResult extends ToolResult {
  verdict: OutputVerdict;
  /** The questions that the server asked while the call ran. */
  elicitations?: Elicitation[];
}

/** Calls a server's tools, and reads and checks their results. */
export class ToolCaller {
  readonly outputSchemas: OutputSchemas;
  readonly #supervisor: Supervisor;
  readonly #context: ServerContext;
  readonly #cache: ToolCache;

  constructor(supervisor: Supervisor, context: ServerContext, cache: ToolCache) {
    this.#supervisor = supervisor;
    this.#context = context;
    this.#cache = cache;
    this.outputSchemas = new OutputSchemas(context.report);
  }

  async call(tool: Tool, args: JsonObject, options: CallOptions): Promise<CheckedResult> {
    if (!isToolEnabled(this.#context.spec, tool.name)) {
      throw new McpChatError('unknown_tool', `The server's config file switches ${tool.name} off.`);
    }
    const settings = { ...options, toolCall: { elicitations: [] } };
    try {
      return await this.#callOnce(tool, args, settings).catch(async (error: unknown) =>
        this.#callOnce(await this.#definitionToRetryWith(tool, error, options), args, settings),
      );
    } catch (error) {
      keepElicitations(error, settings.toolCall.elicitations);
      throw error;
    }
  }

  async #callOnce(tool: Tool, args: JsonObject, settings: RequestSettings): Promise<CheckedResult> {
    const { report } = this.#context;
    const raw = await this.#supervisor.request(
      (connection, request) => send(tool, args, connection, request),
      settings,
    );
    const result = await withExactNumbers(readToolResult(raw, report, tool.name), tool.name, report);
    const verdict = await this.outputSchemas.check(tool, result);
    this.#context.throwListenerError();
    return { ...result, verdict, elicitations: settings.toolCall?.elicitations };
  }

  /** Only a call that a modern server refused for its headers is sent again. It did not run, and our list may be old. */
  async #definitionToRetryWith({ name }: Tool, error: unknown, { signal }: CallOptions): Promise<Tool> {
    const isMismatch = error instanceof RpcError && error.rpcCode === HEADER_MISMATCH;
    if (!isMismatch || !this.#supervisor.connection?.isModern) throw error;
    this.#cache.expire();
    const current = (await this.#cache.get(signal)).entries.find((tool) => tool.name === name);
    if (!current) throw error;
    return current;
  }
}

/** Sends `tools/call`, and returns the result as the server sent it. If that is a task, it waits for its end. */
async function send(
  tool: Tool,
  args: JsonObject,
  connection: Connection,
  request: RunningRequest,
): Promise<JsonObject> {
  const { client, meta, isModern, handshake } = connection;
  const { name, inputSchema, execution } = tool;
  // A legacy client has to ask for a task. A modern server decides for itself.
  const asksForTask =
    !isModern && execution?.taskSupport === 'required' && handshake.capabilities.tasks?.requests?.tools?.call;
  const _meta = { ...meta._meta, progressToken: request.key };
  const params = { name, arguments: args, _meta, ...(asksForTask && { task: {} }) };
  // Given a definition that has no outputSchema, the SDK leaves checking the result to us.
  const result = originalOf(
    await client.callTool(params, { ...request.options, toolDefinition: { name, inputSchema } }),
  );

  const task = isModern
    ? result.resultType === 'task' && result
    : result.content === undefined && result.task;
  if (!isObject(task)) return result;
  const { runTask } = await import('../tasks/run.ts');
  return runTask(task, connection, request);
}
