import { describe, expect, test } from 'vitest';
import { outline, png } from '../support/converse.ts';
import { pdf, say, text, thinking, toolUse } from '../support/stand-in-api.ts';
import { asking, assistant, image, user } from './asking.ts';

const ok = () => say('Fine');
const refusing = (reasonFor) => ({
  refuse: (request) => {
    const reason = reasonFor(request, JSON.stringify(request));
    return reason
      ? { status: 400, ...(typeof reason === 'string' ? { message: reason } : reason) }
      : undefined;
  },
});
const sent = (request, ...images) =>
  images.map(({ source }) => JSON.stringify(request).includes(source.data));

describe('media', () => {
  const [old, newer] = [image(png(1, 1)), image(png(2, 2))];
  const result = { type: 'tool_result', tool_use_id: 'a', content: [text('See'), newer] };
  const messages = [user(old), assistant(toolUse('look', {}, 'a')), user(result)];

  test.each([
    [
      'paths',
      { message: 'No', details: { error_code: 'media_processing_failed', paths: ['messages.0.content.0'] } },
    ],
    ['a path in the message', 'messages.0.content.0.image.source.base64: invalid'],
  ])('only the block that is named by %s is left out', async (_, reason) => {
    const { ask, requests, warnings } = await asking(
      ok,
      refusing((request) => sent(request, old)[0] && reason),
    );
    expect((await ask({ messages })).leftOut).toEqual(new Set([old]));
    await ask({ messages });
    expect(requests.map((request) => sent(request, old, newer))).toEqual([
      [true, true],
      [false, true],
      [false, true],
    ]);
    expect(warnings()).toEqual([expect.stringContaining('refused an image')]);
  });

  test.each([
    ['Please try again immediately', 1],
    [{ message: 'No image of this workspace', details: { error_code: 'inference_geo_required' } }, 1],
    ['Bad image of the world', 3],
  ])('%j costs no image, and at most %i requests', async (reason, count) => {
    let isBroken = true;
    const { ask, failure, requests, warnings } = await asking(
      ok,
      refusing(() => isBroken && reason),
    );
    expect((await failure({ messages })).kind).toBe('refused');
    expect(requests).toHaveLength(count);
    isBroken = false;
    await ask({ messages });
    expect(sent(requests.at(-1), old, newer)).toEqual([true, true]);
    expect(warnings()).toEqual([]);
  });

  test('a model that sees no images gets none, and keeps its PDFs', async () => {
    const reason = { status: 500, message: 'image input is not supported' };
    const { ask, requests, warnings } = await asking(
      ok,
      refusing((_, json) => json.includes('"image"') && reason),
    );
    const document = {
      type: 'document',
      source: { type: 'base64', media_type: 'application/pdf', data: pdf() },
    };
    await ask({ messages: [...messages, user(document)] });
    expect(sent(requests.at(-1), old, newer, document)).toEqual([false, false, true]);
    expect(warnings()).toEqual([expect.stringContaining('refused 2 images')]);
  });

  test('the newest large image is always seen, and older ones go in few steps, with valid thinking', async () => {
    const { ask, requests, warnings } = await asking(() => ({ content: [thinking('Hm'), text('Seen')] }));
    const history = [];
    let mark = { from: 0, context: '' };
    for (let nth = 1; nth <= 33; nth++) {
      const newest = image(png(3000, nth));
      history.push(user(newest));
      const replied = await ask({ messages: [...history], thinking: mark });
      mark = replied.thinking;
      history.push(assistant(...replied.reply.content));
      expect(sent(requests.at(-1), newest)).toEqual([true]);
    }
    expect(warnings()).toEqual(Array(2).fill(expect.stringContaining('no longer gets 11 older images')));
    expect(outline(requests.at(-1))[0]).toMatch(/^\[image left out: .*2000 px/);
  });

  test('of 25 large images in one message, the last 20 are seen', async () => {
    const { ask, requests } = await asking(ok);
    const images = Array.from({ length: 25 }, (_, nth) => image(png(3000, nth + 1)));
    await ask({ messages: [user(...images)] });
    expect(sent(requests[0], ...images)).toEqual(images.map((_, nth) => nth >= 5));
  });
});

describe('tools', () => {
  const tools = Array.from({ length: 40 }, (_, nth) => ({
    name: `t${nth}`,
    input_schema: { type: 'object' },
  }));
  const refusingTools = (isBad) =>
    refusing(({ tools = [] }) => {
      const position = tools.findIndex(({ name }) => isBad(Number(name.slice(1))));
      return position >= 0 && `tools.${position}.custom.input_schema: too odd`;
    });

  test('a gateway that refuses every tool costs three requests, once', async () => {
    const { ask, requests, warnings, refusedTools } = await asking(
      ok,
      refusingTools(() => true),
    );
    await ask({ tools });
    await ask({ tools });
    expect(requests.map((request) => request.tools?.length)).toEqual([40, 39, 38, undefined, undefined]);
    expect(warnings()).toEqual([expect.stringContaining('without any')]);
    expect(refusedTools).toEqual([]);
  });

  test.each([[[0, 1]], [[0, 1, 2, 3, 4]], [[7, 8, 9, 39]]])('refusing %j costs no other', async (bad) => {
    const { ask, requests, refusedTools } = await asking(
      ok,
      refusingTools((nth) => bad.includes(nth)),
    );
    await ask({ tools });
    expect(refusedTools.toSorted()).toEqual(bad.map((nth) => `t${nth}`).toSorted());
    expect(requests.at(-1).tools).toHaveLength(40 - bad.length);
  });

  test('none is withdrawn if the request fails anyway', async () => {
    const script = ['tools.1.name: odd', 'No'].map((message) => ({ status: 400, message }));
    const { failure, refusedTools } = await asking(script);
    await failure({ tools });
    expect(refusedTools).toEqual([]);
  });
});

describe('effort', () => {
  test.each([
    [{ effort: 'high' }, 10_000],
    [{ effort: 'xhigh' }, 64_000],
    [{ effort: 'max' }, 64_000],
    [{ effort: 'max', maxTokens: 5 }, 5],
  ])('%j allows %i tokens', async (settings, tokens) => {
    const { ask, requests } = await asking(ok);
    await ask(settings);
    expect(requests[0]).toMatchObject({ max_tokens: tokens, output_config: { effort: settings.effort } });
  });

  test('is left out, with one warning, for the model and the level that refuse it', async () => {
    const { ask, requests, warnings } = await asking(ok);
    const older = { model: 'claude-sonnet-4-6', effort: 'xhigh' };
    for (const settings of [older, older, { ...older, effort: 'low' }, { effort: 'xhigh' }])
      await ask(settings);
    const efforts = requests.map((request) => request.output_config?.effort);
    expect(efforts).toEqual(['xhigh', undefined, undefined, 'low', 'xhigh']);
    expect(warnings()).toEqual(['claude-sonnet-4-6 refuses the effort xhigh, so we go on without it.']);
  });
});

test('a fallback that did not cure the error is taken back', async () => {
  const reason = 'Allowed: cache_control. Not allowed: thinking';
  const { ask, requests, warnings } = await asking(
    ok,
    refusing((request) => request.thinking && reason),
  );
  await ask();
  expect(requests.at(-1)).toHaveProperty('cache_control');
  expect(warnings()).toEqual([expect.stringContaining('thinking field')]);
});

test('earlier thinking is left out once history has another shape, and stays out', async () => {
  const { ask, requests } = await asking(() => ({ content: [thinking('Hm'), text('Yes')] }));
  const first = await ask();
  const shortened = [user(text('Left out')), assistant(...first.reply.content), user(text('Two'))];
  const second = await ask({ messages: shortened, thinking: first.thinking, shape: '1' });
  const messages = [...shortened, assistant(...second.reply.content), user(text('Three'))];
  await ask({ messages, thinking: second.thinking, shape: '1' });
  expect(outline(requests[2])).toEqual(['Left out', 'Yes', 'Two', 'thinking', 'Yes', 'Three']);
});
