// A server on the official SDK, 2.x or 1.x as its argument says, whose tools ask the user and return the answer.

const form = (message, properties, required = []) => ({
  mode: 'form',
  message,
  requestedSchema: { type: 'object', properties, required },
});
const QUESTIONS = {
  sign_up: [
    form(
      'Who are you?',
      {
        email: { type: 'string', format: 'email', title: 'Your address' },
        age: { type: 'integer', minimum: 18 },
        plan: {
          type: 'string',
          oneOf: [
            { const: 'p1', title: 'Basic' },
            { const: 'p2', title: 'Full' },
          ],
          default: 'p1',
        },
        days: { type: 'array', items: { type: 'string', enum: ['mon', 'tue'] } },
        news: { type: 'boolean' },
      },
      ['email'],
    ),
  ],
  confirm: [form('Sure?', {})],
  confirm_twice: [form('First?', {}), form('Second?', {})],
  visit: [{ mode: 'url', message: 'Pay here.', url: process.argv[3] }],
};

const info = { name: 'asker', version: '1.0.0' };
const report = (answers) => ({ content: [{ type: 'text', text: JSON.stringify(answers) }] });

if (process.argv[2] === 'modern') {
  const { inputRequired, McpServer } = await import('@modelcontextprotocol/server');
  const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
  serveStdio(() => {
    const server = new McpServer(info);
    for (const [name, questions] of Object.entries(QUESTIONS)) {
      const requests = questions.map((params, index) => [
        `q${index}`,
        { method: 'elicitation/create', params },
      ]);
      server.registerTool(name, {}, ({ mcpReq: { inputResponses } }) =>
        inputResponses
          ? report(Object.values(inputResponses))
          : inputRequired({ inputRequests: Object.fromEntries(requests) }),
      );
    }
    return server;
  });
} else {
  const { McpServer } = await import('@modelcontextprotocol/sdk/server/mcp.js');
  const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
  const server = new McpServer(info);
  const ask = (params) =>
    server.server.elicitInput(params.url ? { ...params, elicitationId: 'one' } : params);
  for (const [name, questions] of Object.entries(QUESTIONS)) {
    server.registerTool(name, {}, async () => report(await Promise.all(questions.map(ask))));
  }
  await server.connect(new StdioServerTransport());
}
