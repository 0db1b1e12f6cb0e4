// A server on the official SDK's tasks extension. Its task asks for a name, and notes on stderr if it is cancelled.
import { inputRequired, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const store = new InMemoryTaskStore();
const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } };

async function greet(task) {
  task.signal.addEventListener('abort', () => console.error('Cancelled'));
  await task.status('Asking');
  const { who } = await task.requireInput({
    who: inputRequired.elicit({ message: 'Who?', requestedSchema }),
  });
  await task.complete({ content: [{ type: 'text', text: `Hello, ${who.content.name}` }] });
}

serveStdio(() => {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 50 });
  const server = new McpServer({ name: 'tasks', version: '1.0.0' }, { extensions: [tasks] });
  server.registerTool('greet', {}, async (context) => {
    const task = await tasks.create(context);
    greet(store.handle(task.taskId)).catch(() => {});
    return task;
  });
  return server;
});
process.stdin.on('end', () => store.close());
