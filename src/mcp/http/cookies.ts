import type { CookieJar } from 'tough-cookie';

/** A browser's limits. */
const MAX_COOKIES = 180;
const MAX_COOKIE_BYTES = 4096;

/** One server's cookies, kept in memory only. A load balancer may pin a session to one backend with them. */
export class Cookies {
  /** Most servers set none, so the library is loaded with the first. */
  #jar?: CookieJar;

  async keep({ headers, url }: Response): Promise<void> {
    for (const header of headers.getSetCookie()) {
      const { Cookie, CookieJar } = await import('tough-cookie');
      this.#jar ??= new CookieJar();
      // As in a browser, a cookie that is malformed, too long or meant for another site is ignored.
      const cookie = Cookie.parse(header);
      if (!cookie || cookie.key.length + cookie.value.length > MAX_COOKIE_BYTES) continue;
      this.#jar.setCookieSync(cookie, url, { ignoreError: true });
      await dropOldest(this.#jar);
    }
  }

  /** Adds them to any Cookie header that the user gave. The server's own replaces one of the same name. */
  addTo(headers: Headers, url: string | URL): void {
    const kept = this.#jar?.getCookiesSync(url.toString()) ?? [];
    if (kept.length === 0) return;
    const given = headers.get('cookie')?.split(/;\s*/) ?? [];
    const others = given.filter((pair) => pair && !kept.some(({ key }) => pair.startsWith(`${key}=`)));
    headers.set('cookie', [...others, ...kept.map((cookie) => cookie.cookieString())].join('; '));
  }

  /** The values that are sent to this URL. */
  values(url: string | URL): string[] {
    return this.#jar?.getCookiesSync(url.toString()).map(({ value }) => value) ?? [];
  }
}

async function dropOldest({ store }: CookieJar): Promise<void> {
  const oldestFirst = await store.getAllCookies();
  for (const { domain, path, key } of oldestFirst.slice(0, -MAX_COOKIES))
    await store.removeCookie(domain, path, key);
}
