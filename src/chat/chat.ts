import { shorten } from '../base/content.ts';
import { McpChatError } from '../base/errors.ts';
import type { Claude, ClaudeOptions } from '../claude/client.ts';
import type { ModelSettings } from '../claude/request.ts';
import type { Server } from '../mcp/server.ts';
import type { Approve } from './calls.ts';
import { Conversation } from './conversation.ts';
import type { LoopEvent } from './events.ts';
import type { QueryResult, Usage } from './public-types.ts';
import { addUsage, NO_USAGE } from './reply.ts';
import type { Toolbox } from './toolbox.ts';
import { type Query, runQuery } from './turn.ts';

const SYSTEM = 'You are a helpful assistant; use the tools you are given whenever they help to answer.';
const MAX_INSTRUCTION_CHARS = 50_000;

export interface ChatOptions extends ClaudeOptions {
  servers: Server[];
  toolbox: Toolbox;
  settings: ModelSettings;
  /** Replaces the whole system prompt. */
  system?: string;
  /** Whether the servers' instructions follow our own sentence. */
  instructions: boolean;
  maxTurns: number;
  maxResultChars: number;
  approve: Approve;
  emit(event: LoopEvent): void;
}

/** What lasts from one query to the next. */
export class Chat {
  conversation = new Conversation();
  usage: Usage = NO_USAGE;
  readonly settings: ModelSettings;
  readonly toolbox: Toolbox;
  readonly #options: ChatOptions;
  readonly #claude: Promise<Claude>;
  readonly #warned = new Set<string>();
  #busy = false;

  constructor(options: ChatOptions) {
    this.#options = options;
    this.settings = { ...options.settings };
    this.toolbox = options.toolbox;
    // The Anthropic SDK is large, and is not needed until the first query is sent.
    this.#claude = import('../claude/client.ts').then(({ Claude }) => new Claude(options));
  }

  async send(query: Query, signal: AbortSignal): Promise<QueryResult> {
    if (this.#busy) {
      throw new McpChatError('usage', 'A query is still running. Await it before sending another.');
    }
    this.#busy = true;
    try {
      const { conversation, settings } = this;
      const loop = {
        ...this.#options,
        claude: await this.#claude,
        conversation,
        settings,
        system: this.#system(),
        warned: this.#warned,
      };
      const result = await runQuery(query, loop, signal);
      this.usage = addUsage(this.usage, result.usage);
      return result;
    } finally {
      this.#busy = false;
    }
  }

  #system(): string {
    const { system, instructions, servers } = this.#options;
    return system ?? [SYSTEM, ...(instructions ? servers.flatMap(instructionsOf) : [])].join('\n\n');
  }
}

export function textQuery(text: string): Query {
  return { text, messages: [{ role: 'user', content: [{ type: 'text', text }] }] };
}

function instructionsOf({ name, handshake }: Server): string[] {
  const instructions = shorten(handshake.instructions?.trim() ?? '', MAX_INSTRUCTION_CHARS);
  return instructions
    ? [`The MCP server ${JSON.stringify(name)} gives these instructions:\n${instructions}`]
    : [];
}
