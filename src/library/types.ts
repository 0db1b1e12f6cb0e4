import type {
  CallToolResult,
  GetPromptResult,
  Implementation,
  Prompt,
  ReadResourceResult,
  Resource,
  Tool,
  ToolAnnotations,
} from '@modelcontextprotocol/client';
import type { ChatEvent, QueryResult } from '../chat/public-types.ts';

export type ConnectOptions = LaunchOptions | RemoteOptions;

export interface LaunchOptions {
  command: string;
  args?: string[];
  /** Added to what the server inherits: our environment, less every `ANTHROPIC_*` variable. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

export interface RemoteOptions {
  url: string | URL;
  headers?: Record<string, string>;
}

/** Every failure is an `Error` whose `code` is an `ErrorCode`. */
export interface Server {
  readonly info: Implementation;
  readonly protocolVersion: string;
  listTools(): Promise<Tool[]>;
  listResources(): Promise<Resource[]>;
  listPrompts(): Promise<Prompt[]>;
  /** Resolves for a result with `isError`; rejects for one that breaks the tool's `outputSchema`. */
  callTool(name: string, args?: Record<string, unknown>): Promise<CallToolResult>;
  readResource(uri: string): Promise<ReadResourceResult>;
  getPrompt(name: string, args?: Record<string, string>): Promise<GetPromptResult>;
  close(): Promise<void>;
}

export interface ApprovalRequest {
  server: string;
  name: string;
  arguments: Record<string, unknown>;
  annotations: ToolAnnotations;
}

export interface ChatOptions {
  /** By default `ANTHROPIC_API_KEY`, or else `ANTHROPIC_AUTH_TOKEN`. */
  apiKey?: string;
  /** By default `ANTHROPIC_BASE_URL`. */
  baseURL?: string;
  model?: string;
  system?: string;
  maxTokens?: number;
  maxTurns?: number;
  onEvent?: (event: ChatEvent) => void;
  /** Asked about each call of a tool that is marked destructive. Without it, those are denied. */
  approve?: (request: ApprovalRequest) => boolean | Promise<boolean>;
}

export interface Chat {
  /** Resolves for every outcome, `failed` too. Rejects only on misuse. */
  send(text: string, options?: { signal?: AbortSignal }): Promise<QueryResult>;
}
