import type { Environment } from './environment.ts';
import type { ServerSpec } from './server-spec.ts';

const SECRET_NAME = /(key|token|secret|password|passwd|credentials?|auth|_pat)$/i;
const URL_WITH_PASSWORD = /:\/\/[^/@:]*:[^/@]+@/;

/** Whether a variable, or a URL's parameter, looks like a credential. */
export function looksSecret(name: string, value: string): boolean {
  return SECRET_NAME.test(name) || URL_WITH_PASSWORD.test(value);
}

export function secretsIn(variables: Environment): string[] {
  return Object.entries(variables).flatMap(([name, value = '']) =>
    looksSecret(name, value) ? value.trim() : [],
  );
}

/** The credentials that a server is given, and so may echo. */
export function secretsOf(spec: ServerSpec): string[] {
  if ('command' in spec) return secretsIn(spec.env);
  const headerValues = Object.values(spec.headers);
  const withoutSchemes = headerValues.map((value) => value.slice(value.indexOf(' ') + 1));
  const inUrl = secretsIn(Object.fromEntries(new URL(spec.url).searchParams));
  return [...headerValues, ...withoutSchemes, ...inUrl, spec.clientSecret ?? ''];
}
