import type {
  CompleteRequestParams,
  Implementation,
  Prompt,
  RequestOptions,
  Resource,
  ResourceTemplateType,
  Tool,
} from '@modelcontextprotocol/client';
import type { Finding } from '../base/findings.ts';
import type { JsonObject } from '../base/json.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import type { Connection } from './connection.ts';
import { ServerContext } from './context.ts';
import type { Listing } from './lists.ts';
import type { Handshake, ServerOptions } from './options.ts';
import { originalOf } from './repair/answers.ts';
import { type Contents, type PromptResult, readPromptResult, readResourceResult } from './repair/results.ts';
import type { CallOptions } from './running-request.ts';
import { Supervisor } from './supervisor.ts';
import { ToolCache } from './tools/cache.ts';
import { type CheckedResult, ToolCaller } from './tools/caller.ts';
import type { OutputSchemas } from './tools/output-schemas.ts';

/** One MCP server, however many processes or connections it takes to keep talking to it. */
export class Server {
  readonly outputSchemas: OutputSchemas;
  readonly toolCache: ToolCache;
  readonly #context: ServerContext;
  readonly #supervisor: Supervisor;
  readonly #caller: ToolCaller;

  constructor(
    readonly spec: ServerSpec,
    options: ServerOptions,
  ) {
    this.#context = new ServerContext(spec, options);
    this.#supervisor = new Supervisor(this.#context);
    this.toolCache = new ToolCache(this.#supervisor, this.#context);
    this.#caller = new ToolCaller(this.#supervisor, this.#context, this.toolCache);
    this.outputSchemas = this.#caller.outputSchemas;
  }

  /** Its key in a config file, or else the name that it gives itself. */
  get name(): string {
    return this.#context.name();
  }

  /** What the server last said of itself. */
  get handshake(): Handshake & { info: Implementation } {
    const known = this.#supervisor.connection?.handshake ?? { protocolVersion: '', capabilities: {} };
    return { ...known, info: known.info ?? { name: this.name, version: '' } };
  }

  /** The tools as they were last listed, which may be out of date. */
  get lastTools(): Tool[] {
    return this.toolCache.last;
  }

  /** After `close`: whether a launched server had to be sent a signal. */
  get ignoredEndOfInput(): boolean {
    return this.#supervisor.connection?.transport.ignoredEndOfInput ?? false;
  }

  report(finding: Finding): void {
    this.#context.report(finding);
    this.#context.throwListenerError();
  }

  /** Connects, or restarts a server that is connected. `waitSeconds` is for a remote one that is restarting. */
  connect(signal?: AbortSignal, { waitSeconds }: { waitSeconds?: number } = {}): Promise<void> {
    this.#context.forgetFindings();
    this.toolCache.reset();
    return this.#supervisor.connect(signal, waitSeconds);
  }

  close(): Promise<void> {
    return this.#supervisor.close();
  }

  tools(signal?: AbortSignal): Promise<Listing<Tool>> {
    return this.toolCache.get(signal);
  }

  callTool(tool: Tool, args: JsonObject, options: CallOptions = {}): Promise<CheckedResult> {
    return this.#caller.call(tool, args, options);
  }

  async prompts(signal?: AbortSignal): Promise<Listing<Prompt>> {
    return this.#request(signal, (await import('./lists.ts')).listPrompts);
  }

  async resources(signal?: AbortSignal): Promise<Listing<Resource>> {
    return this.#request(signal, (await import('./lists.ts')).listResources);
  }

  async templates(signal?: AbortSignal): Promise<Listing<ResourceTemplateType>> {
    return this.#request(signal, (await import('./lists.ts')).listTemplates);
  }

  readResource(uri: string, signal?: AbortSignal): Promise<Contents> {
    return this.#request(signal, async ({ client, meta }, options) => {
      const result = await client.readResource({ ...meta, uri }, options);
      return readResourceResult(originalOf(result), this.#context.report);
    });
  }

  getPrompt(name: string, args: Record<string, string>, signal?: AbortSignal): Promise<PromptResult> {
    return this.#request(signal, async ({ client, meta }, options) => {
      const result = await client.getPrompt({ ...meta, name, arguments: args }, options);
      return readPromptResult(originalOf(result), this.#context.report);
    });
  }

  async complete(params: CompleteRequestParams, signal: AbortSignal): Promise<string[]> {
    if (!this.handshake.capabilities.completions) return [];
    const result = await this.#request(signal, ({ client }, options) => client.complete(params, options));
    return result.completion.values;
  }

  #request<T>(
    signal: AbortSignal | undefined,
    send: (connection: Connection, options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    return this.#supervisor.request((connection, { options }) => send(connection, options), { signal });
  }
}
