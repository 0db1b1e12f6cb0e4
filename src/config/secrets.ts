import { apiHeaders } from './api-headers.ts';
import type { Environment } from './environment.ts';
import type { ServerSpec } from './server-spec.ts';

const SECRET_NAME = /(key|token|secret|password|passwd|credentials?|auth|_pat)$/i;
const URL_WITH_PASSWORD = /:\/\/[^/@:]*:[^/@]+@/;

/** Whether a variable, or a URL's parameter, looks like a credential. */
export function looksSecret(name: string, value: string): boolean {
  return SECRET_NAME.test(name) || URL_WITH_PASSWORD.test(value);
}

export function secretsIn(variables: Environment): string[] {
  const named = Object.entries(variables).flatMap(([name, value = '']) =>
    looksSecret(name, value) ? value.trim() : [],
  );
  return [...named, ...secretsInHeaders(apiHeaders(variables))];
}

/** Each value, with and without a scheme such as `Bearer`. */
export function secretsInHeaders(headers: Record<string, string>): string[] {
  return Object.values(headers).flatMap((value) => [value, value.slice(value.indexOf(' ') + 1)]);
}

/** The credentials that a server is given, and so may echo. */
export function secretsOf(spec: ServerSpec): string[] {
  if ('command' in spec) return secretsIn(spec.env);
  const inUrl = secretsIn(Object.fromEntries(new URL(spec.url).searchParams));
  return [...secretsInHeaders(spec.headers), ...inUrl, spec.clientSecret ?? ''];
}
