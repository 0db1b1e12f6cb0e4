version: 1
server: [node, notes.mjs]
model: claude-sonnet-5-6
approve: ["delete_*"]
passRate: 0.7
tests:
  - name: finds
    call: find
    args: {q: 007}
    result: {data: {count: 0}, isError: false}

  - name: looks
    ask: What do I need?
    calls: [find: {q: milk}]
    never: ["delete_*"]
    answer: {$contains: oat}

  - name: adds
    ask: Remind me
    calls: [add, read]
    ordered: true
    maxCalls: 2

  - name: chats
    steps:
      - ask: Hello
        stubs: {echo: Nothing}
      - ask: Goodbye
        dry: true
        calls: []
