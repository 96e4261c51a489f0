import { z } from '#sdk'

const ownFields = ['model', 'messages', 'input', 'system', 'tools', 'stream', 'background']

const Provider = z.strictObject({
  /** The wire format that the server speaks. */
  provider: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['openai-compatible', 'openai', 'anthropic']))
    .default('openai-compatible'),
  baseUrl: z
    .url({ protocol: /^https?$/, error: 'expected an http or https URL, such as http://127.0.0.1:11434/v1' })
    .optional(),
  model: z.string().trim().min(1).optional(),
  /** The key itself, or `secret://NAME`. */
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
  /** Servers do not report it in any common way. */
  contextWindow: z.int().positive().optional(),
  /** More servers, which a child agent's `provider` can name. */
  otherProviders: z.record(z.string().min(1), Provider).default({}),
  /** Input and output tokens together, for a session and all of its child agents. Default: no limit. */
  sessionTokenBudget: z.int().positive().optional(),
  maxConcurrency: z.int().positive().default(32),
  maxRetries: z.int().min(0).max(10).default(4),
  /** For one answer, retries included. */
  requestSeconds: z.number().positive().max(86_400).default(600),
})
export type Options = z.output<typeof Options>
