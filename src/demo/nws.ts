// The US National Weather Service's API: https://www.weather.gov/documentation/services-web-api
import * as z from 'zod';

const BASE_URL = (process.env.NWS_BASE_URL || 'https://api.weather.gov').replace(/\/$/, '');
// The service refuses a request with no User-Agent.
const HEADERS = { 'user-agent': 'mcp-chat-demo/1.0', accept: 'application/geo+json' };
const TIMEOUT_MS = 20_000;

export const Alert = z.object({
  event: z.string().describe('The kind of alert, such as Flood Warning'),
  severity: z.string().describe('Extreme, Severe, Moderate, Minor or Unknown'),
  areaDesc: z.string().describe('The places it covers'),
  headline: z.string().nullable().describe('Who issued it, and for how long'),
  instruction: z.string().nullable().describe('What people should do'),
});
export type Alert = z.infer<typeof Alert>;

const Alerts = z.object({ features: z.array(z.object({ properties: Alert })) });
const Point = z.object({ properties: z.object({ forecast: z.url().nullable() }) });
const Period = z.object({ name: z.string(), detailedForecast: z.string() });
const Forecast = z.object({ properties: z.object({ periods: z.array(Period).min(1) }) });
const Problem = z.object({ title: z.string(), detail: z.string() });

export async function fetchForecast(
  latitude: number,
  longitude: number,
  signal: AbortSignal,
): Promise<string> {
  // The service redirects a point that has more than four decimals.
  const place = [latitude, longitude].map((degrees) => Number(degrees.toFixed(4))).join(',');
  const point = await get(`/points/${place}`, Point, signal, {
    404: `No forecast for ${place}: the National Weather Service covers only the United States.`,
  });
  if (!point.properties.forecast) {
    throw new Error(`The National Weather Service has no forecast for ${place}.`);
  }

  const forecast = await get(new URL(point.properties.forecast).pathname, Forecast, signal);
  return forecast.properties.periods.map((period) => `${period.name}: ${period.detailedForecast}`).join('\n');
}

export async function fetchAlerts(area: string, signal: AbortSignal): Promise<Alert[]> {
  // Without `status`, the list includes tests and exercises.
  const query = new URLSearchParams({ area, status: 'actual' });
  const alerts = await get(`/alerts/active?${query}`, Alerts, signal, {
    400: `${area} is not the code of a US state or territory. Use one such as CA or PR.`,
  });
  return alerts.features.map((feature) => feature.properties);
}

/** `meanings` says, by status, what a refusal of this request means. */
async function get<Body>(
  path: string,
  schema: z.ZodType<Body>,
  cancelled: AbortSignal,
  meanings: Record<number, string> = {},
): Promise<Body> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const signal = AbortSignal.any([cancelled, timeout]);
  const response = await fetch(BASE_URL + path, { headers: HEADERS, signal }).catch(() => {
    const hint = timeout.aborted ? 'It took too long to answer.' : 'Is this computer offline?';
    throw new Error(`Could not reach the National Weather Service at ${BASE_URL}. ${hint}`);
  });
  // Some errors come as an HTML page.
  const json: unknown = await response.json().catch(() => undefined);

  if (!response.ok) {
    const problem = Problem.safeParse(json).data;
    const reason = problem ? `${problem.title}. ${problem.detail}` : response.statusText;
    const meaning = problem && meanings[response.status];
    throw new Error(meaning ?? `The National Weather Service answered ${response.status}: ${reason}`);
  }
  const body = schema.safeParse(json);
  if (!body.success) {
    throw new Error('The National Weather Service sent an unreadable answer. Try again later.');
  }
  return body.data;
}
