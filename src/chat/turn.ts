import type Anthropic from '@anthropic-ai/sdk';
import { messageOf } from '../base/errors.ts';
import type { Claude } from '../claude/client.ts';
import type { Message, ModelSettings } from '../claude/request.ts';
import { type CallContext, type FinishedCall, runCalls, toResultBlock, toToolCall } from './calls.ts';
import type { Conversation } from './conversation.ts';
import type { Outcome, QueryResult } from './public-types.ts';
import { addUsage, judge, NO_USAGE, textOf, toolUsesOf, usageOf } from './reply.ts';
import type { OfferedTools } from './toolbox.ts';

export interface Query {
  /** As the user typed it. */
  text: string;
  messages: Message[];
}

export interface Loop extends CallContext {
  claude: Claude;
  conversation: Conversation;
  settings: ModelSettings;
  system: string;
  maxTurns: number;
}

/**
 * The tool loop. Ask Claude; while it wants tools, run them and ask again with their results.
 * The chat, `-p` and the library all run this. However it ends, history can be sent again.
 */
export async function runQuery(query: Query, loop: Loop, signal: AbortSignal): Promise<QueryResult> {
  const { claude, toolbox, conversation, emit } = loop;
  const exchange = conversation.begin(query.text, query.messages);
  const calls: FinishedCall[] = [];
  let text = '';
  let usage = NO_USAGE;

  try {
    for (let round = 0; ; round++) {
      // The calls in a reply are resolved against the very tools that its request offered.
      const tools = await toolbox.offer(signal);
      const reply = await ask(tools);

      const verdict = judge(reply);
      if (verdict === 'answered') exchange.messages.push({ role: 'assistant', content: reply.content });
      if (verdict !== 'wants_tools') return finish(verdict);
      if (round === loop.maxTurns) return finish('turn_limit');

      const finished = await runCalls(toolUsesOf(reply), tools, loop, signal);
      calls.push(...finished);
      // A turn and its results enter together, so history never holds a call that has no answer.
      exchange.messages.push(
        { role: 'assistant', content: reply.content },
        { role: 'user', content: finished.map(toResultBlock) },
      );
      signal.throwIfAborted();
    }
  } catch (error) {
    if (signal.aborted) return finish('cancelled', { code: 'cancelled', message: 'Cancelled.' });
    return finish('failed', { code: 'api', message: messageOf(error) });
  }

  async function ask(tools: OfferedTools): Promise<Anthropic.Message> {
    const prompt = {
      ...loop.settings,
      system: loop.system,
      tools: Array.from(tools.values(), (tool) => tool.definition),
      messages: conversation.messagesThrough(exchange),
      thinking: exchange.thinking,
    };
    const onToolRefused = (alias: string, reason: string): void =>
      emit({ type: 'warning', message: toolbox.withdraw(tools, alias, reason) });

    const { reply, thinking } = await claude.reply(prompt, { signal, emit, onToolRefused });
    exchange.thinking = thinking;
    text = textOf(reply);
    usage = addUsage(usage, usageOf(reply));
    return reply;
  }

  function finish(outcome: Outcome, error?: QueryResult['error']): QueryResult {
    const toolsRan = calls.some((call) => call.started);
    const isKept = outcome === 'cancelled' ? toolsRan : outcome !== 'refused' && outcome !== 'failed';
    if (isKept) conversation.keep(exchange);

    const result = { outcome, text, toolCalls: calls.map(toToolCall), usage, ...(error && { error }) };
    emit({ type: 'done', result, calls });
    return result;
  }
}
