import { apiHeaders } from './api-headers.ts';
import type { Environment } from './environment.ts';
import type { ServerSpec } from './server-spec.ts';

const SECRET_NAME = /(key|token|secret|password|passwd|credentials?|auth|_pat)$/i;
/** Names that end like a credential's, but say which field, project or mode to use. */
const SETTING_NAME =
  /(^|[_-])((sort|order|group|primary|foreign|partition|project|space|issue|routing|cache)[_-]?key|(use|no|skip|enable|disable|require)[_-]?auth)$/i;
const URL_WITH_PASSWORD = /:\/\/[^/@:]*:[^/@]+@/;

/** Whether a variable, or a URL's parameter, looks like a credential. */
export function looksSecret(name: string, value: string): boolean {
  const isSetting = SETTING_NAME.test(name) && /^[a-z_.-]{1,20}$/i.test(value.trim());
  return (SECRET_NAME.test(name) && !isSetting) || URL_WITH_PASSWORD.test(value);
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
