import { isSpecType } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { excerpt } from '../../base/text.ts';
import { elicit } from '../client/elicit.ts';
import { listRoots } from '../client/roots.ts';
import { RpcError } from '../errors.ts';
import { readError } from '../repair/answers.ts';
import type { Task } from './task.ts';

/**
 * A task of 2026-07-28. `tasks/get` gives its status, its questions and at last its result, and
 * `tasks/update` takes the answers. The SDK's own extension would refuse a result for one odd part of it.
 */
export async function modernResult(task: Task): Promise<JsonObject> {
  // A question may still be listed after we have answered it.
  const answered = new Set<string>();
  do {
    if (!task.hasEnded) await task.pause();
    await task.poll();
    const { inputRequests } = task.state;
    const questions = !task.hasEnded && isObject(inputRequests) ? inputRequests : {};
    for (const [key, question] of Object.entries(questions)) {
      if (answered.has(key)) continue;
      answered.add(key);
      await task.send('tasks/update', { inputResponses: { [key]: await answer(question, task) } });
    }
  } while (!task.hasEnded);

  const { result, error } = task.state;
  if (task.status === 'completed' && isObject(result)) return result;
  throw task.status === 'failed' && error ? new RpcError(readError(error)) : task.failure;
}

async function answer(question: unknown, { connection: { context }, request }: Task): Promise<object> {
  const { method, params }: JsonObject = isObject(question) ? question : {};
  if (method === 'roots/list') return listRoots(context.options.roots);
  if (method === 'elicitation/create' && isSpecType.ElicitRequestParams(params)) {
    return elicit(params, context, request.signal, request);
  }
  const asked = excerpt(JSON.stringify(question), 200);
  throw new McpChatError(
    'server',
    `The task asked for something that we can't give, so it was cancelled: ${asked}`,
  );
}
