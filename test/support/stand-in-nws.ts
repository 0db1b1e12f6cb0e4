// The US National Weather Service's API on loopback: its rules and errors, with made-up weather.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';

export interface StandInNws {
  url: string;
  requests: { url: string; headers: IncomingHttpHeaders }[];
  close(): Promise<void>;
}

export interface NwsOptions {
  /** How every request fails: a 503, a 403 page from the CDN, half of a body, or no answer. */
  fault?: 'unavailable' | 'denied' | 'garbled' | 'hang';
}

const STATES =
  'AL AK AS AR AZ CA CO CT DE DC FL GA GU HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM ' +
  'NY NC ND OH OK OR PA PR RI SC SD TN TX UT VT VI VA WA WV WI WY MP PW FM MH';
const MARINE_AREAS = 'AM AN GM LC LE LH LM LO LS PH PK PM PS PZ SL';
const AREAS = `${STATES} ${MARINE_AREAS}`.split(' ');

/** Rough boxes; the first that holds a point wins. The service knows some points but has no grid there. */
const REGIONS = [
  { grid: 'MTR/10,100', south: 30, north: 49, west: -127, east: -124.8 },
  { grid: 'STO/41,68', south: 24.5, north: 49, west: -124.8, east: -66.9 },
  { grid: null, south: -14.6, north: -14.1, west: -171, east: -169.4 },
];

const PERIODS = [
  { name: 'Today', temperature: 75, detailedForecast: 'Sunny, with a high near 75. West wind 5 mph.' },
  { name: 'Tonight', temperature: 52, detailedForecast: 'Clear, with a low around 52. Calm wind.' },
].map((period, index) => ({ number: index + 1, temperatureUnit: 'F', ...period }));

/** All in California; every other area has none. */
const ALERTS = [
  {
    status: 'Actual',
    event: 'Wind Advisory',
    severity: 'Moderate',
    areaDesc: 'Northern Sacramento Valley',
    headline: 'Wind Advisory until 8:00PM PDT by NWS Sacramento CA',
    instruction: 'Secure outdoor objects.',
  },
  { status: 'Actual', event: 'Flood Watch', severity: 'Severe', areaDesc: 'Napa; Sonoma' },
  { status: 'Test', event: 'Test Message', severity: 'Unknown', areaDesc: 'Yolo' },
].map((alert) => ({ headline: null, description: null, instruction: null, ...alert }));

export async function startNws({ fault }: NwsOptions = {}): Promise<StandInNws> {
  const requests: StandInNws['requests'] = [];
  const server = createServer(({ url = '/', headers }, response) => {
    requests.push({ url, headers });
    if (!headers['user-agent'] || fault === 'denied') {
      response.writeHead(403, { 'content-type': 'text/html' }).end('<HTML><H1>Access Denied</H1></HTML>');
    } else if (fault === 'unavailable') {
      problem(response, 503, 'UnavailableWebService', 'Unavailable Resource', 'Please try again later.');
    } else if (fault === 'garbled') response.end('{"features": [');
    else if (fault !== 'hang') route(new URL(url, `http://${headers.host}`), response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  return {
    url: `http://127.0.0.1:${typeof address === 'object' && address?.port}`,
    requests,
    close: () => new Promise((closed) => server.close(() => closed()).closeAllConnections()),
  };
}

function route({ origin, pathname, searchParams }: URL, response: ServerResponse): void {
  const [, latitude, longitude] = /^\/points\/(-?\d+(?:\.\d+)?),(-?\d+(?:\.\d+)?)$/.exec(pathname) ?? [];
  if (latitude && longitude) sendPoint(origin, latitude, longitude, response);
  else if (pathname === '/alerts/active') sendAlerts(searchParams, response);
  else if (pathname === '/gridpoints/STO/41,68/forecast') {
    send(response, { type: 'Feature', properties: { units: 'us', periods: PERIODS } });
  } else if (pathname === '/gridpoints/MTR/10,100/forecast') {
    const detail = 'Forecasts for marine areas are not yet supported by this API.';
    problem(response, 404, 'MarineForecastNotSupported', 'Marine Forecast Not Supported', detail);
  } else problem(response, 404, 'NotFound', 'Not Found', `'${pathname}' is not a valid resource path`);
}

function sendPoint(origin: string, latitude: string, longitude: string, response: ServerResponse): void {
  const [y = 0, x = 0] = [latitude, longitude].map((degrees) => Number(Number(degrees).toFixed(4)));
  const region = REGIONS.find(
    ({ south, north, west, east }) => y >= south && y <= north && x >= west && x <= east,
  );
  if (/\.\d{5}/.test(`${latitude},${longitude}`)) {
    response.setHeader('location', `/points/${y},${x}`);
    const detail = 'The precision of latitude/longitude points is limited to 4 decimal digits.';
    problem(response, 301, 'AdjustPointPrecision', 'Adjusting Precision Of Point Coordinate', detail);
  } else if (region) {
    const forecast = region.grid && `${origin}/gridpoints/${region.grid}/forecast`;
    send(response, { type: 'Feature', properties: { forecast } });
  } else {
    const detail = `Unable to provide data for requested point ${y},${x}`;
    problem(response, 404, 'InvalidPoint', 'Data Unavailable For Requested Point', detail);
  }
}

function sendAlerts(query: URLSearchParams, response: ServerResponse): void {
  const [area, status] = [query.get('area') ?? 'CA', query.get('status')];
  if (AREAS.includes(area)) {
    const alerts = ALERTS.filter(
      (alert) => area === 'CA' && (!status || alert.status.toLowerCase() === status),
    );
    const features = alerts.map((properties) => ({ type: 'Feature', geometry: null, properties }));
    send(response, { type: 'FeatureCollection', features });
  } else {
    const message = `Does not have a value in the enumeration ${JSON.stringify(AREAS)}`;
    const parameterErrors = [{ parameter: 'query.area[0]', message }];
    problem(response, 400, 'BadRequest', 'Bad Request', 'Bad Request', { parameterErrors });
  }
}

function send(response: ServerResponse, body: object): void {
  response.writeHead(200, { 'content-type': 'application/geo+json' }).end(JSON.stringify(body));
}

function problem(
  response: ServerResponse,
  status: number,
  name: string,
  title: string,
  detail: string,
  more = {},
): void {
  const type = `https://api.weather.gov/problems/${name}`;
  response.writeHead(status, { 'content-type': 'application/problem+json' });
  response.end(JSON.stringify({ correlationId: randomUUID(), ...more, title, type, status, detail }));
}
