import { McpChatError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Connection } from '../connection.ts';
import type { RunningRequest } from '../running-request.ts';
import { SessionExpired } from '../transport.ts';
import { legacyResult } from './legacy.ts';
import { modernResult } from './modern.ts';
import { Task } from './task.ts';

/** How long a server gets to acknowledge that we cancelled its task. */
const CANCEL_MS = 1000;

/** Follows a task to its end, and returns what a plain call would have. A task that we give up on is cancelled. */
export async function runTask(
  created: JsonObject,
  connection: Connection,
  request: RunningRequest,
): Promise<JsonObject> {
  const task = new Task(created, connection, request);
  let cancelling: Promise<unknown> | undefined;
  function cancel(): void {
    if (!task.hasEnded)
      cancelling ??= task.send('tasks/cancel', {}, AbortSignal.timeout(CANCEL_MS)).catch(() => {});
  }
  // It is sent at the moment of the abort, because the connection may be closed right after.
  request.signal.addEventListener('abort', cancel);
  try {
    return await (connection.isModern ? modernResult(task) : legacyResult(task));
  } catch (error) {
    // The call has started, so it must not be taken for one that is safe to send again.
    if (error instanceof SessionExpired) {
      throw new McpChatError(
        'server',
        'The server forgot our session, and its task with it. The call may have run.',
      );
    }
    cancel();
    await cancelling;
    throw error;
  } finally {
    request.signal.removeEventListener('abort', cancel);
  }
}
