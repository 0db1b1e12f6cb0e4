// The parts of the Anthropic SDK that we use. The resources that we never call are most of its size.
export { APIConnectionError, APIError, BaseAnthropic } from '@anthropic-ai/sdk';
