import type {
  CompleteRequestParams,
  Implementation,
  Prompt,
  Resource,
  ResourceTemplateType,
  Tool,
} from '@modelcontextprotocol/client';
import { McpChatError } from '../base/errors.ts';
import type { Finding } from '../base/findings.ts';
import type { JsonObject } from '../base/json.ts';
import { isToolEnabled, type ServerSpec } from '../config/server-spec.ts';
import { sendCall } from './tools/call.ts';
import { ServerContext } from './context.ts';
import { keepElicitations, RpcError } from './errors.ts';
import type { Listing } from './lists.ts';
import type { Elicitation, Handshake, ServerOptions } from './options.ts';
import { OutputSchemas, type OutputVerdict } from './tools/output-schemas.ts';
import { originalOf } from './repair/answers.ts';
import { withExactNumbers } from './repair/numbers.ts';
import {
  type Contents,
  type PromptResult,
  readPromptResult,
  readResourceResult,
  readToolResult,
  type ToolResult,
} from './repair/results.ts';
import type { CallOptions, RequestSettings } from './running-request.ts';
import { Supervisor } from './supervisor.ts';
import { ToolCache } from './tools/cache.ts';

/** The call's headers don't fit the tool's `x-mcp-header` marks, so it did not run. */
const HEADER_MISMATCH = -32020;

export interface CheckedResult extends ToolResult {
  verdict: OutputVerdict;
  /** The questions that the server asked while the call ran. */
  elicitations?: Elicitation[];
}

/** One MCP server, however many processes or connections it takes to keep talking to it. */
export class Server {
  readonly outputSchemas: OutputSchemas;
  readonly toolCache: ToolCache;
  readonly #context: ServerContext;
  readonly #supervisor: Supervisor;

  constructor(
    readonly spec: ServerSpec,
    options: ServerOptions,
  ) {
    this.#context = new ServerContext(spec, options);
    this.#supervisor = new Supervisor(this.#context);
    this.toolCache = new ToolCache(this.#supervisor, this.#context);
    this.outputSchemas = new OutputSchemas(this.#context.report);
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

  async prompts(signal?: AbortSignal): Promise<Listing<Prompt>> {
    const { listPrompts } = await import('./lists.ts');
    return this.#supervisor.request((connection, { options }) => listPrompts(connection, options), {
      signal,
    });
  }

  async resources(signal?: AbortSignal): Promise<Listing<Resource>> {
    const { listResources } = await import('./lists.ts');
    return this.#supervisor.request((connection, { options }) => listResources(connection, options), {
      signal,
    });
  }

  async templates(signal?: AbortSignal): Promise<Listing<ResourceTemplateType>> {
    const { listTemplates } = await import('./lists.ts');
    return this.#supervisor.request((connection, { options }) => listTemplates(connection, options), {
      signal,
    });
  }

  async callTool(tool: Tool, args: JsonObject, options: CallOptions = {}): Promise<CheckedResult> {
    if (!isToolEnabled(this.spec, tool.name)) {
      throw new McpChatError(
        'unknown_tool',
        `The tool ${tool.name} is switched off in the server's config file.`,
      );
    }
    const settings = { ...options, elicitations: [] };
    try {
      return await this.#call(tool, args, settings).catch(async (error: unknown) => {
        if (
          !(
            error instanceof RpcError &&
            error.rpcCode === HEADER_MISMATCH &&
            this.#supervisor.connection?.isModern
          )
        )
          throw error;
        this.toolCache.expire();
        const current = (await this.tools(options.signal)).entries.find(({ name }) => name === tool.name);
        if (!current) throw error;
        return this.#call(current, args, settings);
      });
    } catch (error) {
      keepElicitations(error, settings.elicitations);
      throw error;
    }
  }

  readResource(uri: string, signal?: AbortSignal): Promise<Contents> {
    return this.#supervisor.request(
      async ({ client, meta }, { options }) => {
        const result = await client.readResource({ ...meta, uri }, options);
        return readResourceResult(originalOf(result), this.#complainOf());
      },
      { signal },
    );
  }

  getPrompt(name: string, args: Record<string, string>, signal?: AbortSignal): Promise<PromptResult> {
    return this.#supervisor.request(
      async ({ client, meta }, { options }) => {
        const result = await client.getPrompt({ ...meta, name, arguments: args }, options);
        return readPromptResult(originalOf(result), this.#complainOf());
      },
      { signal },
    );
  }

  async complete(params: CompleteRequestParams, signal: AbortSignal): Promise<string[]> {
    if (!this.handshake.capabilities.completions) return [];
    const result = await this.#supervisor.request(
      ({ client }, { options }) => client.complete(params, options),
      { signal },
    );
    return result.completion.values;
  }

  async #call(tool: Tool, args: JsonObject, settings: RequestSettings): Promise<CheckedResult> {
    const raw = await this.#supervisor.request(
      (connection, request) => sendCall(tool, args, connection, request),
      settings,
    );
    const result = await withExactNumbers(
      readToolResult(raw, this.#complainOf(tool.name)),
      tool.name,
      this.#context.report,
    );
    const verdict = await this.outputSchemas.check(tool, result);
    this.#context.throwListenerError();
    return { ...result, verdict, elicitations: settings.elicitations };
  }

  #complainOf(tool?: string): (problem: string) => void {
    return (problem) =>
      this.#context.report({
        rule: 'result-malformed',
        tool,
        message: `In a result, ${problem}. We used what we could.`,
      });
  }
}
