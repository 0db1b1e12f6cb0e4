import { type Environment, lookUp } from './environment.ts';
import { headerFault } from './http.ts';

export const CUSTOM_HEADERS = 'ANTHROPIC_CUSTOM_HEADERS';
const WORKSPACE_ID = 'ANTHROPIC_WORKSPACE_ID';

/** The headers that the environment adds to requests to the API. `mayBeSent` is asked about each variable. */
export function apiHeaders(
  environment: Environment,
  mayBeSent: (variable: string) => boolean = () => true,
  warn: (message: string) => void = () => {},
): Record<string, string> {
  const headers: [string, string][] = [];
  for (const variable of [WORKSPACE_ID, CUSTOM_HEADERS]) {
    const text = lookUp(environment, variable)?.trim();
    if (!text || !mayBeSent(variable)) continue;
    const lines = variable === WORKSPACE_ID ? [`anthropic-workspace-id: ${text}`] : text.split('\n');
    for (const [index, line] of lines.entries()) {
      if (line.trim() === '') continue;
      const [name = '', value] = line.split(/:(.*)/s, 2).map((part) => part.trim());
      const fault = value === undefined ? 'write it as "Name: value"' : headerFault(name, value, headers);
      if (fault) warn(`Line ${index + 1} of ${variable} was not sent: ${fault}.`);
      else headers.push([name, value ?? '']);
    }
  }
  return Object.fromEntries(headers);
}
