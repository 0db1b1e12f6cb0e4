/** What a server or a model might say, that would be markup if it were not escaped. */
export const MARKUP =
  '<img src=x onerror="document.title=1"> ]]> ]]> ``` **b** [l](http://x) | \u001b[31m\u0000';

const usage = (tokens) => ({
  inputTokens: tokens,
  outputTokens: 400,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
});

function transcript(tool, text, reasons = []) {
  const calls = [{ tool, args: { query: 'login' }, result: { json: { issues: [{ id: 7, title: text }] } } }];
  return { steps: [{ ask: 'What is issue 7 about?', replies: [{ calls }, { text: [text] }] }], reasons };
}

/** A report with something of every kind in it. `text` is put wherever a server or the model has a say. */
export function sampleReport(text = 'Logging in fails on Safari') {
  const result = (name, status, passed, rest = {}) => ({
    name,
    line: 3,
    model: 'claude-sonnet-5-6',
    status,
    source: 'live',
    trials: { passed, total: 10 },
    reasons: [],
    usage: usage(12_000),
    calls: 14,
    confusions: [],
    ms: 1234,
    transcripts: [],
    ...rest,
  });
  const reason = `Expected a call of get_issue, but got search_issues 6 times, no tool once. ${text}`;
  const stale = {
    source: 'replay',
    trials: { passed: 0, total: 1 },
    reasons: [`The result of find changed: {+${text}+}`],
  };
  const results = [
    result('lists the labels', 'passed', 1, { model: null, source: 'direct' }),
    result('searches before it creates', 'passed', 8, { transcripts: [transcript('search_issues', text)] }),
    result(`opens one issue: ${text}`, 'failed', 3, {
      reasons: [reason],
      confusions: Array(6).fill({ expected: 'get_issue', called: 'search_issues' }),
      transcripts: [transcript('get_issue', text), transcript('search_issues', text, [reason])],
    }),
    result('closes a duplicate', 'stale', 0, stale),
    result('adds a label', 'stale', 0, stale),
    result('assigns', 'incomplete', 0, {
      trials: { passed: 0, total: 0 },
      reasons: ['The API answered 529.'],
    }),
  ];
  return {
    suite: 'mcp-chat.test.yaml',
    results,
    orphans: ['mcp-chat.test.recordings/old.json'],
    notRun: 0,
    hasExactTrials: true,
    spent: { usage: usage(24_000), cost: 0.052, isPartial: false },
    baseline: {
      hasExactTrials: true,
      results: results.slice(1, 3).map((one) => ({ ...one, trials: { passed: 10, total: 10 } })),
    },
    hints: [],
  };
}
