const PROXY_VARIABLES = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy'];

type Resource = string | URL | Request;

let proxied: Promise<object> | undefined;
let patient: Promise<object> | undefined;

/** `fetch`, through the proxy that the environment names. Node's own ignores those variables. */
export async function proxiedFetch(input: Resource, init?: RequestInit): Promise<Response> {
  if (!PROXY_VARIABLES.some((name) => process.env[name])) return fetch(input, init);
  proxied ??= dispatcherOption({});
  return fetch(input, { ...init, ...(await proxied) });
}

/** The same, but it waits until its signal aborts. Node's own gives up after 300 s of silence. */
export async function patientFetch(input: Resource, init?: RequestInit): Promise<Response> {
  patient ??= dispatcherOption({ headersTimeout: 0, bodyTimeout: 0 });
  return fetch(input, { ...init, ...(await patient) });
}

async function dispatcherOption(timeouts: {
  headersTimeout?: number;
  bodyTimeout?: number;
}): Promise<object> {
  const { default: undici } = await import('undici');
  return { dispatcher: new undici.EnvHttpProxyAgent(timeouts) };
}
