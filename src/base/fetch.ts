const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy'];

const proxyOptions = new Map<number | undefined, Promise<object>>();

export function hasProxy(): boolean {
  return PROXY_VARIABLES.some((name) => process.env[name]);
}

/**
 * `fetch`, through the proxy that the environment names. Node's own ignores those variables.
 * `silenceMs` replaces its limit of 300 s, behind a proxy.
 */
export async function proxiedFetch(
  input: string | URL | Request,
  init?: RequestInit,
  silenceMs?: number,
): Promise<Response> {
  if (!hasProxy()) return fetch(input, init);
  const option = proxyOptions.get(silenceMs) ?? dispatcherOption(silenceMs);
  proxyOptions.set(silenceMs, option);
  return fetch(input, { ...init, ...(await option) });
}

async function dispatcherOption(silenceMs: number | undefined): Promise<object> {
  const { default: undici } = await import('undici');
  return { dispatcher: new undici.EnvHttpProxyAgent({ headersTimeout: silenceMs, bodyTimeout: silenceMs }) };
}
