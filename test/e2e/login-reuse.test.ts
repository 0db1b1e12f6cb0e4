import { expect, test } from 'vitest';
import { fakeBrowser } from '../support/browser.ts';
import { run, scratchFolder } from '../support/cli.ts';
import { startProtected } from '../support/oauth-server.ts';
import { atTerminal } from '../support/pty.ts';

test('later runs reuse a login, until logout', async () => {
  const [server, browser, cwd] = [await startProtected(), fakeBrowser(), scratchFolder()];
  const args = ['call', 'echo', 'text=hello', '--url', server.url];
  const terminal = atTerminal(args, { cwd, env: browser.env });
  await expect.poll(browser.opened).toHaveLength(1);
  await fetch(browser.opened()[0]);
  await terminal.exited;

  expect(terminal.text()).not.toContain('could not be saved');
  expect(await run(args, { cwd, env: browser.env })).toMatchObject({
    code: 0,
    stdout: 'hello\n',
    stderr: '',
  });
  await run(['logout', server.url], { cwd });
  const refused = await run(args, { cwd, env: browser.env });
  expect(refused).toMatchObject({ code: 3, stderr: expect.stringContaining('at a terminal') });
  expect(browser.opened()).toHaveLength(1);
});
