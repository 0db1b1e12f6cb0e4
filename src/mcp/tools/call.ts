import type { Tool } from '@modelcontextprotocol/client';
import { isObject, type JsonObject } from '../../base/json.ts';
import type { Connection } from '../connection.ts';
import { originalOf } from '../repair/answers.ts';
import type { RunningRequest } from '../running-request.ts';

/** Sends `tools/call`, and returns the result as the server sent it. If that is a task, it waits for its end. */
export async function sendCall(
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
  const _meta = { ...meta._meta, progressToken: request.progressToken };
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
