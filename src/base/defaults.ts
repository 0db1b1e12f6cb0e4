/** The command and the library share these. */
export const DEFAULTS = {
  model: 'claude-sonnet-5-6',
  maxTokens: 10_000,
  /** At the efforts `xhigh` and `max`, thinking alone can use up the usual limit. */
  maxTokensAtHighEffort: 64_000,
  maxTurns: 10,
  maxResultChars: 100_000,
  timeoutSeconds: 60,
  connectTimeoutSeconds: 60,
} as const;

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
