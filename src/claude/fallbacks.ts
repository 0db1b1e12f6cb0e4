import { imagesIn, isThinking, type ModelInput, type Refused, type Request } from './request.ts';

/** What to do without, so that a request which got a 400 can go through. */
export type Fallback = { withoutTool: string } | { prompt: ModelInput; warning?: string };

/** Each fallback takes something out of the request, so a run of them has to end. */
export function fallbackFor(
  said: string,
  request: Request,
  prompt: ModelInput,
  refused: Refused,
): Fallback | undefined {
  const tool = prompt.tools[Number(/\btools[.[](\d+)/.exec(said)?.[1])];
  if (tool) return { withoutTool: tool.name };

  if (request.cache_control && said.includes('cache_control')) {
    refused.caching = true;
    return { prompt, warning: 'This endpoint refuses cache_control, so we go on without prompt caching.' };
  }

  const sendsThinking = request.messages.some(
    ({ content }) => Array.isArray(content) && content.some(isThinking),
  );
  if (sendsThinking && /thinking.? block|signature|different conversation/i.test(said)) {
    return { prompt: { ...prompt, thinking: { ...prompt.thinking, from: prompt.messages.length } } };
  }

  if (request.thinking && /thinking/i.test(said)) {
    refused.thinkingOn.add(prompt.model);
    return { prompt, warning: 'This model or endpoint refuses the thinking field, so we go on without it.' };
  }

  // Every earlier request went through, so the newest images are the likeliest to be at fault.
  const newestImages = prompt.messages
    .map(imagesIn)
    .findLast((all) => all.some((one) => !refused.images.has(one)));
  if (newestImages && /image|media/i.test(said)) {
    for (const image of newestImages) refused.images.add(image);
    return { prompt, warning: 'The API refused an image, so we go on without the latest ones.' };
  }
  return undefined;
}
