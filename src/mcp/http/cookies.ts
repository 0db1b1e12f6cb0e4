import type { CookieJar } from 'tough-cookie';

/** One server's cookies, kept in memory only. A load balancer may pin a session to one backend with them. */
export class Cookies {
  /** Most servers set none, so the library is loaded with the first. */
  #jar?: CookieJar;

  async keep({ headers, url }: Response): Promise<void> {
    for (const cookie of headers.getSetCookie()) {
      const { CookieJar } = await import('tough-cookie');
      this.#jar ??= new CookieJar();
      // As in a browser, a cookie that is malformed or meant for another site is ignored.
      this.#jar.setCookieSync(cookie, url, { ignoreError: true });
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
