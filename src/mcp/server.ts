import type {
  CompleteRequestParams,
  Implementation,
  Prompt,
  RequestOptions,
  Resource,
  ResourceTemplateType,
  Result,
  ServerCapabilities,
  Tool,
} from '@modelcontextprotocol/client';
import type { Finding } from '../base/findings.ts';
import type { JsonObject } from '../base/json.ts';
import { untilAborted } from '../base/waiting.ts';
import type { ServerSpec } from '../config/server-spec.ts';
import type { Connection } from './connection.ts';
import type { Lister, Listing } from './lists.ts';
import type { Elicitation, ServerOptions } from './options.ts';
import { OutputSchemas, type OutputVerdict } from './output-schemas.ts';
import { originalOf } from './repair/answers.ts';
import {
  type Contents,
  hasRoundedInteger,
  type PromptResult,
  readPromptResult,
  readResourceResult,
  readToolResult,
  type ToolResult,
} from './repair/results.ts';
import { type CallOptions, Supervisor } from './supervisor.ts';

export interface CheckedResult extends ToolResult {
  verdict: OutputVerdict;
  elicitations?: Elicitation[];
}

interface Handshake {
  info: Implementation;
  protocolVersion: string;
  capabilities: ServerCapabilities;
  instructions?: string;
}

/** One MCP server, however many processes or connections it takes to keep talking to it. */
export class Server {
  readonly spec: ServerSpec;
  readonly outputSchemas = new OutputSchemas((finding) => this.report(finding));
  /** The tools as they were last listed, which may be out of date. */
  lastTools: Tool[] = [];
  readonly #options: ServerOptions;
  readonly #supervisor: Supervisor;
  #tools?: Promise<Listing<Tool>>;

  constructor(spec: ServerSpec, options: ServerOptions) {
    this.spec = spec;
    this.#options = options;
    this.#supervisor = new Supervisor(spec, options, () => {
      this.#tools = undefined;
    });
  }

  /** Its key in a config file, or else the name that it gives itself. */
  get name(): string {
    return this.#supervisor.name;
  }

  /** What the server said of itself when it last connected. */
  get handshake(): Handshake {
    const client = this.#supervisor.connection?.client;
    return {
      info: client?.getServerVersion() ?? { name: this.name, version: '' },
      protocolVersion: client?.getNegotiatedProtocolVersion() ?? '',
      capabilities: client?.getServerCapabilities() ?? {},
      instructions: client?.getInstructions(),
    };
  }

  report(finding: Finding): void {
    this.#supervisor.emit({ type: 'finding', finding });
  }

  /** Connects, or restarts a server that is already connected. */
  connect(signal?: AbortSignal, _options: { waitSeconds?: number } = {}): Promise<void> {
    return this.#supervisor.connect(signal);
  }

  close(): Promise<void> {
    return this.#supervisor.close();
  }

  /** After `close`: whether a launched server had to be signalled. */
  get ignoredEndOfInput(): boolean {
    return this.#supervisor.connection?.transport.ignoredEndOfInput ?? false;
  }

  /** Kept until the server says that it changed, or restarts. */
  tools(signal?: AbortSignal): Promise<Listing<Tool>> {
    this.#tools ??= this.#list(async (lists, lister) => {
      if (this.#options.followChanges) lister.connection.followToolChanges();
      const listing = await lists.listTools(lister);
      this.lastTools = listing.entries;
      return listing;
    }).catch((error: unknown) => {
      this.#tools = undefined;
      throw error;
    });
    return untilAborted(this.#tools, signal);
  }

  prompts(signal?: AbortSignal): Promise<Listing<Prompt>> {
    return this.#list((lists, lister) => lists.listPrompts(lister), signal);
  }

  resources(signal?: AbortSignal): Promise<Listing<Resource>> {
    return this.#list((lists, lister) => lists.listResources(lister), signal);
  }

  templates(signal?: AbortSignal): Promise<Listing<ResourceTemplateType>> {
    return this.#list((lists, lister) => lists.listTemplates(lister), signal);
  }

  async callTool(tool: Tool, args: JsonObject, watch: CallOptions = {}): Promise<CheckedResult> {
    // Given a definition that has no outputSchema, the SDK leaves checking the result to us.
    const toolDefinition = { name: tool.name, inputSchema: tool.inputSchema };
    const raw = await this.#request(
      ({ client, meta }, options) =>
        client.callTool({ ...meta, name: tool.name, arguments: args }, { ...options, toolDefinition }),
      { onProgress: () => {}, ...watch },
    );
    this.#supervisor.noteCallAnswered();
    const result = readToolResult(raw, (problem) => this.#complain(problem, tool.name));
    if (hasRoundedInteger(result.structuredContent)) {
      const message = 'An integer in structuredContent is above 2^53, so its last digits may be wrong here.';
      this.report({ rule: 'number-rounded', tool: tool.name, message });
    }
    return { ...result, verdict: await this.outputSchemas.check(tool, result) };
  }

  async readResource(uri: string, signal?: AbortSignal): Promise<Contents> {
    const raw = await this.#request(
      ({ client, meta }, options) => client.readResource({ ...meta, uri }, options),
      {
        signal,
      },
    );
    return readResourceResult(raw, (problem) => this.#complain(problem));
  }

  async getPrompt(name: string, args: Record<string, string>, signal?: AbortSignal): Promise<PromptResult> {
    const raw = await this.#request(
      ({ client, meta }, options) => client.getPrompt({ ...meta, name, arguments: args }, options),
      { signal },
    );
    return readPromptResult(raw, (problem) => this.#complain(problem));
  }

  async complete(params: CompleteRequestParams, signal: AbortSignal): Promise<string[]> {
    if (!this.handshake.capabilities.completions) return [];
    const result = await this.#supervisor.request(({ client }, options) => client.complete(params, options), {
      signal,
    });
    return result.completion.values;
  }

  #request(
    send: (connection: Connection, options: RequestOptions) => Promise<Result>,
    watch: CallOptions,
  ): Promise<JsonObject> {
    return this.#supervisor.request(send, watch).then(originalOf);
  }

  async #list<Entry>(
    list: (lists: typeof import('./lists.ts'), lister: Lister) => Promise<Listing<Entry>>,
    signal?: AbortSignal,
  ): Promise<Listing<Entry>> {
    const lists = await import('./lists.ts');
    const report = (finding: Finding): void => this.report(finding);
    return this.#supervisor.request((connection, options) => list(lists, { connection, options, report }), {
      signal,
    });
  }

  #complain(problem: string, tool?: string): void {
    this.report({
      rule: 'result-malformed',
      tool,
      message: `In a result, ${problem}. We used what we could.`,
    });
  }
}
