const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy'];

let proxy: Promise<object> | undefined;

/** `fetch`, through the proxy that the environment names. Node's own ignores those variables. */
export async function proxiedFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  if (!PROXY_VARIABLES.some((name) => process.env[name])) return fetch(input, init);
  proxy ??= import('undici').then(({ default: undici }) => ({ dispatcher: new undici.EnvHttpProxyAgent() }));
  return fetch(input, { ...init, ...(await proxy) });
}
