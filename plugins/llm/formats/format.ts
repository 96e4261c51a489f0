import type {
  LanguageModelV3CallOptions,
  LanguageModelV3GenerateResult,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider'
import type { Endpoint } from '../endpoints.ts'

export interface Generated extends LanguageModelV3GenerateResult {
  /** What must go with this answer when a later request repeats it. */
  repeatWith?: SharedV3ProviderOptions
}

export type Generate = (request: LanguageModelV3CallOptions) => PromiseLike<Generated>

/** One wire format, spoken over this connection. */
export type Format = (
  endpoint: Endpoint,
  connection: { baseURL: string; apiKey: string; fetch: typeof fetch },
) => Generate
