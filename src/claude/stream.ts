import type Anthropic from '@anthropic-ai/sdk';
import { parseJson } from '../base/json.ts';

type StreamEvent = Anthropic.RawMessageStreamEvent;

/**
 * Builds a reply from its stream of events. The SDK has a helper for this, but that throws when a
 * gateway leaves out `usage`, and turns tool input that was cut off into a smaller, valid object.
 */
export function collectReply(
  events: AsyncIterable<StreamEvent>,
  onEvent: (event: StreamEvent) => void,
): Promise<Anthropic.Message | undefined> {
  return new Promise((resolve, reject) => {
    const builder = new ReplyBuilder();
    async function read(): Promise<void> {
      for await (const event of events) {
        builder.add(event);
        onEvent(event);
        // The rest is read only to keep the connection, so whatever a gateway sends next does no harm.
        if (event.type === 'message_stop') resolve(builder.reply);
      }
      resolve(undefined);
    }
    read().catch(reject);
  });
}

class ReplyBuilder {
  reply?: Anthropic.Message;
  readonly #blocks = new Map<number, Anthropic.ContentBlock>();
  readonly #inputJson = new Map<number, string>();

  add(event: StreamEvent): void {
    if (event.type === 'message_start') this.reply = event.message;
    else if (event.type === 'content_block_start') this.#blocks.set(event.index, event.content_block);
    else if (event.type === 'content_block_delta') this.#extend(event);
    else if (event.type === 'message_delta' && this.reply) {
      const figures = Object.entries(event.usage ?? {}).filter(([, figure]) => figure !== null);
      Object.assign(this.reply, event.delta, {
        usage: { ...this.reply.usage, ...Object.fromEntries(figures) },
      });
    } else if (event.type === 'message_stop' && this.reply) {
      this.reply.content = Array.from(this.#blocks, ([index, block]) => {
        const json = this.#inputJson.get(index);
        return json ? { ...block, input: parseJson(json) } : block;
      });
    }
  }

  #extend({ index, delta }: Anthropic.RawContentBlockDeltaEvent): void {
    const block = this.#blocks.get(index);
    if (delta.type === 'input_json_delta') {
      this.#inputJson.set(index, (this.#inputJson.get(index) ?? '') + delta.partial_json);
    } else if (block?.type === 'text') {
      if (delta.type === 'text_delta') block.text = (block.text ?? '') + delta.text;
      if (delta.type === 'citations_delta') block.citations = [...(block.citations ?? []), delta.citation];
    } else if (block?.type === 'thinking') {
      if (delta.type === 'thinking_delta') block.thinking = (block.thinking ?? '') + delta.thinking;
      if (delta.type === 'signature_delta') block.signature = delta.signature;
    }
  }
}
