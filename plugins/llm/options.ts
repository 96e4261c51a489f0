import { z } from '#sdk'

const ownFields = ['model', 'messages', 'input', 'system', 'tools', 'stream', 'background']

const Provider = z.strictObject({
  /**
   * The wire format: `/chat/completions`, `/responses` or `/messages`. A `baseUrl` at api.openai.com implies `openai`.
   */
  provider: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['openai-compatible', 'openai', 'anthropic']))
    .default('openai-compatible'),
  /** What comes before that path. Default: the provider's own. */
  baseUrl: z
    .url({ protocol: /^https?$/, error: 'expected an http or https URL, such as http://127.0.0.1:11434/v1' })
    .optional(),
  /** The model's id. */
  model: z.string().trim().min(1).optional(),
  /** The key itself, or `secret://NAME`. Any text that equals it is masked, so give a local server no placeholder. */
  apiKey: z.string().trim().min(1).optional(),
  /** It is one of OpenAI's reasoning models, which take no temperature, and no `max_tokens` under that name. */
  openAiReasoning: z.boolean().default(false),
  /** Fields to add to each request, or to replace in it. Null removes one. */
  extraBody: z
    .record(z.string(), z.json())
    .refine((body) => !ownFields.some((name) => name in body), `expected none of: ${ownFields.join(', ')}`)
    .optional(),
})
export type Provider = z.output<typeof Provider>

export const Options = Provider.extend({
  /** What `list_models` reports, since servers do not in any common way. */
  contextWindow: z.int().positive().optional(),
  /** More servers, with the same keys, which a child agent's `provider` can name. */
  otherProviders: z.record(z.string().min(1), Provider).default({}),
  /**
   * Input and output tokens together, for a session and its child agents. It is checked before each request, so those
   * in flight can pass it. Default: no limit.
   */
  sessionTokenBudget: z.int().positive().optional(),
  /** The requests of a batch that run at once. The rest queue. */
  maxConcurrency: z.int().positive().default(32),
  /** Retries after 408, 409, 429, 5xx or a broken connection. The last failure is then raised. */
  maxRetries: z.int().min(0).max(10).default(4),
  /** One answer, retries included. Past it, `timeout`. */
  requestSeconds: z.number().positive().max(86_400).default(600),
})
export type Options = z.output<typeof Options>
