import { defineMethod, z } from '#sdk'

const maxBatch = 10_000

const text = z.string().regex(/\S/, 'it is blank')

const Message = z.strictObject({
  role: z
    .string()
    .regex(
      /^(user|assistant)$/,
      'expected "user" or "assistant". The system role is refused: put it in a user message',
    ),
  content: text,
})

const shapes = 'text, {"prompt": text} or {"messages": [{"role": …, "content": text}]}'
const Request = z.union(
  [
    text,
    z
      .strictObject({ prompt: text.nullish(), messages: z.array(Message).min(1).nullish() })
      .refine(({ prompt, messages }) => !prompt !== !messages, 'expected either "prompt" or "messages"'),
  ],
  `expected ${shapes}`,
)
export type Request = z.output<typeof Request>

export const PartialBatch = z.object({
  batch_id: z.string(),
  answers: z.array(z.string().nullable()).describe('In the order of the requests. Null where there is none.'),
  errors: z.array(z.object({ index: z.int(), code: z.string(), message: z.string() })),
  cut_short: z.array(z.int()).describe('The answers that stopped at max_tokens.'),
})
export type PartialBatch = z.output<typeof PartialBatch>

const counts = {
  requests: z.int(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  estimated_requests: z.int().describe('Those whose server gave no count, so that it was estimated from their length.'),
}

const reads = { effect: 'read', default: 'allow', group: 'llm', taped: true } as const

export const methods = {
  llm: defineMethod({
    name: 'llm',
    summary: 'Ask the configured language model, once or for each of a list of prompts.',
    description:
      'A list runs concurrently, and its answers keep its order. If any item fails the call fails, and ' +
      'llm.partial has the answers that were finished. An answer that was cut short brings a notice, and a ' +
      'refusal or an empty answer is an error.',
    example: 'labels = host.llm([f"Name the organism in: {title}" for title in titles], temperature=0)',
    input: z.strictObject({
      request: z
        .union(
          [...Request.options, z.array(Request).max(maxBatch)],
          `expected ${shapes}, or a list of up to ${maxBatch} of those`,
        )
        .describe('Text, a dict with "prompt" or "messages", or a list of those.'),
      max_tokens: z.int().positive().default(1024),
      temperature: z.number().min(0).max(2).default(0.7),
      max_concurrency: z.int().positive().optional().describe("It can lower the host's limit, but not raise it."),
    }),
    output: z.union([z.string(), z.array(z.string())]),
    policy: { effect: 'network', default: 'allow', group: 'llm' },
    timeout: null,
  }),

  partial: defineMethod({
    name: 'llm.partial',
    summary: 'The answers that a list of prompts had got when it failed, was interrupted or lost its host.',
    example: 'host.llm.partial()["answers"]',
    input: z.strictObject({ batch_id: z.string().max(100).optional().describe('Default: the latest such batch.') }),
    output: PartialBatch,
    policy: reads,
  }),

  usage: defineMethod({
    name: 'llm.usage',
    summary: 'The tokens that this session and its child agents have used, and its budget.',
    description:
      'Where a server reports no counts, they are estimated at four characters a token. A request that is ' +
      'cancelled is not counted, though a provider may charge for it.',
    example: 'host.llm.usage()["total_tokens"]',
    output: z.object({
      total_tokens: z.int(),
      budget: z.int().nullable(),
      models: z.array(z.object({ model: z.string(), ...counts })),
    }),
    policy: reads,
    quiet: true,
  }),

  currentModel: defineMethod({
    name: 'current_model',
    summary: 'The id of the configured language model.',
    output: z.string(),
    policy: reads,
    quiet: true,
  }),

  listModels: defineMethod({
    name: 'list_models',
    summary: 'The language models that llm can use: the configured one.',
    output: z.array(z.object({ id: z.string(), context_window: z.int().nullable(), default: z.boolean() })),
    policy: reads,
    quiet: true,
  }),
}
