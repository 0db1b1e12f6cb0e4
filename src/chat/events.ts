import type { Progress } from '@modelcontextprotocol/client';
import type { ReplyEvent } from '../claude/client.ts';
import type { Call, FinishedCall } from './calls.ts';
import type { ChatEvent, QueryResult } from './public-types.ts';

/** All that the loop reports. It prints nothing itself. */
export type LoopEvent =
  | ReplyEvent
  | { type: 'tool_call'; call: Call }
  | { type: 'progress'; call: Call; progress: Progress }
  | { type: 'tool_result'; call: Call; finished: FinishedCall }
  | { type: 'done'; result: QueryResult; calls: FinishedCall[] };

export function toPublicEvent(event: LoopEvent): ChatEvent | undefined {
  switch (event.type) {
    case 'text':
    case 'warning':
      return event;
    case 'tool_call': {
      const { id, server, name, arguments: args } = event.call;
      // A copy, so that a listener can't change what is sent or what history holds.
      return { type: 'tool_call', id, server, name, arguments: structuredClone(args) };
    }
    case 'tool_result': {
      const { id, isError, blocks } = event.finished;
      return { type: 'tool_result', id, isError, content: structuredClone(blocks) };
    }
    case 'done':
      return { type: 'done', ...event.result };
    default:
      return undefined;
  }
}
