import { ProtocolError } from '@modelcontextprotocol/client';
import { McpChatError, messageOf } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { anySignal } from '../../base/waiting.ts';
import { RpcError } from '../errors.ts';
import type { Task } from './task.ts';

/**
 * A task of 2025-11-25. `tasks/get` gives its status. `tasks/result` blocks until the end, and the
 * server's questions arrive during that request, so it is sent as soon as the task stops working.
 */
export async function legacyResult(task: Task): Promise<JsonObject> {
  while (task.status === 'working') {
    await task.pause();
    await task.poll();
  }
  if (task.status === 'cancelled') throw task.failure;

  const over = new AbortController();
  const signal = anySignal(over.signal, task.request.signal);
  const result = task.send('tasks/result', {}, signal);
  try {
    return await Promise.race([result, pollToEnd(task, signal).then(() => result)]);
  } catch (error) {
    // The server may keep no result for a task that failed, and then only its status says why.
    throw task.status === 'failed' && task.state.statusMessage && !signal.aborted
      ? withStatus(error, task)
      : error;
  } finally {
    over.abort();
  }
}

async function pollToEnd(task: Task, signal: AbortSignal): Promise<void> {
  while (!task.hasEnded) {
    await task.pause(signal);
    await task.poll();
  }
  if (task.status === 'cancelled') throw task.failure;
}

function withStatus(error: unknown, task: Task): McpChatError {
  const reason = error instanceof ProtocolError ? new RpcError(error).message : messageOf(error);
  return new McpChatError('server', `${task.failure.message}\n${reason}`, { cause: error });
}
