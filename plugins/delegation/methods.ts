import { TaskStatus } from 'labhost/plugins/completion/contract'
import { secondsOrZero } from '#lib/quantities'
import { defineMethod, z } from '#sdk'
import { terms } from './options.ts'

const text = z.string().max(1_000_000).regex(/\S/, 'it is blank')
const child_id = z.string().max(100)
const allowlist = (what: string) =>
  z.unknown().optional().describe(`A list of the ${what} that it may use. None inherits; any other value forbids all.`)

// Nullish, because only a call's own None arguments are dropped, and not an item's.
const Details = z.strictObject({
  task: z.string().max(100_000).nullish().describe('The larger task that the request is part of.'),
  name: z.string().trim().max(200).nullish().describe('A specialist, from list_specialists.'),
  context_summary: z.string().max(1_000_000).nullish().describe('What it needs to know. It sees no variable of yours.'),
  output_schema: z
    .union([z.record(z.string(), z.unknown()), z.boolean()])
    .nullish()
    .describe('A JSON Schema that its output must meet.'),
  max_steps: terms.max_steps.nullish(),
  model: terms.model.nullish(),
  provider: terms.provider.nullish(),
  permissions: terms.permissions.nullish(),
  capabilities: terms.capabilities.nullish(),
  skill_names: allowlist('skills'),
  connectors: allowlist('MCP servers'),
  unrestricted: terms.unrestricted.nullish(),
})
export type Details = z.output<typeof Details>

const shapes = 'text, or a dict with "request" as text and any other argument of delegate but "wait"'
const Item = z.union([text, Details.extend({ request: text })], `expected ${shapes}`)
export type Item = z.output<typeof Item>

export const StopReason = z.enum([
  'submitted',
  'max_steps',
  'no_submission',
  'invalid_tool_calls',
  'model_error',
  'host_error',
  'stopped',
  'lost',
])
export type StopReason = z.output<typeof StopReason>

const Report = z.object({
  frame_id: z.string(),
  status: z.enum(['queued', 'running', 'done', 'failed']).describe('"done" only if it submitted a completed task.'),
  stop_reason: StopReason.nullable().describe('Null until it has ended.'),
  detail: z.string().nullable().describe('Why it failed, or why its submission is not verified.'),
  steps: z.int(),
  output: z.unknown().describe('Null unless it submitted.'),
  completion_bullets: z.array(z.string()),
  task_status: TaskStatus.nullable(),
  verified: z.boolean(),
})
export type Report = z.output<typeof Report>

const Child = Report.extend({
  child_id: z.string(),
  name: z.string().nullable(),
  request: z.string().describe('Its first 200 characters.'),
  unread_messages: z.int(),
})
export type Child = z.output<typeof Child>

const ChildSummary = Child.omit({ output: true, completion_bullets: true, task_status: true, verified: true })
export type ChildSummary = z.output<typeof ChildSummary>

const allowed = { default: 'allow', group: 'delegation', taped: true } as const
const reads = { ...allowed, effect: 'read' } as const

export const methods = {
  delegate: defineMethod({
    name: 'delegate',
    summary: 'Hand a request, or each of a list, to a child agent with its own kernel and no more rights than yours.',
    description:
      'A list gives a list, in the same order. A child that fails does not fail the call: its status is "failed", ' +
      'and stop_reason and detail say why. A child stops when its parent agent ends, and when a cell that ' +
      'started or collected it is interrupted, times out or loses its kernel.',
    example: 'host.delegate(["Summarise a.csv", "Summarise b.csv"], capabilities=["read_file"])',
    input: z.strictObject({
      request: z
        .union([...Item.options, z.array(Item)], `expected ${shapes}, or a list of those`)
        .describe('Text, a dict with "request" and arguments of its own, or a list of those.'),
      ...Details.shape,
      wait: z.boolean().default(true).describe('False returns at once. Get the results with collect.'),
    }),
    output: z.union([Child, z.array(Child)]),
    policy: { ...allowed, effect: 'execute' },
    timeout: null,
  }),

  children: defineMethod({
    name: 'children',
    summary: 'The child agents that you have started, oldest first, and how each stands.',
    input: z.strictObject({ descendants: z.boolean().optional().describe('Theirs too, at any depth.') }),
    output: z.array(ChildSummary.extend({ parent_id: z.string() })),
    policy: reads,
    quiet: true,
    viewable: true,
  }),

  childResult: defineMethod({
    name: 'child_result',
    summary: 'Read how one agent below you stands, with its output. It never waits.',
    input: z.strictObject({ child_id }),
    output: Child,
    policy: reads,
    quiet: true,
    viewable: true,
  }),

  collect: defineMethod({
    name: 'collect',
    summary: 'Wait for child agents to end, and get their results.',
    example: 'results = host.collect(timeout=600)',
    input: z.strictObject({
      child_ids: z
        .preprocess((ids) => (typeof ids === 'string' ? [ids] : ids), z.array(child_id).max(10_000))
        .optional()
        .describe('Default: all of yours.'),
      timeout: secondsOrZero.optional().describe('Seconds until they are returned as they stand. They go on working.'),
    }),
    output: z.array(Child),
    policy: reads,
    timeout: null,
  }),

  stopChild: defineMethod({
    name: 'stop_child',
    summary: 'End an agent below you, its descendants and their kernels.',
    input: z.strictObject({ child_id }),
    output: Child,
    policy: { ...allowed, effect: 'execute', urgent: true },
  }),

  sendMessage: defineMethod({
    name: 'send_message',
    summary: 'Tell a child agent something. It reads the message before its next turn.',
    input: z.strictObject({ child_id, message: text }),
    output: z.object({ ok: z.literal(true), child_id: z.string() }),
    policy: { ...allowed, effect: 'store' },
  }),

  stats: defineMethod({
    name: 'delegation_stats',
    summary: 'Count the child agents that you have started. Those that are queued count as running.',
    output: z.object({ total: z.int(), running: z.int(), done: z.int(), failed: z.int() }),
    policy: reads,
    quiet: true,
  }),

  specialists: defineMethod({
    name: 'list_specialists',
    summary: 'The specialists that delegate can name.',
    output: z.array(z.object({ name: z.string(), description: z.string() })),
    policy: reads,
    quiet: true,
  }),

  runAgent: defineMethod({
    name: 'run_agent',
    summary: "Have the model carry out a task in the session's own kernel. A cell uses delegate instead.",
    input: z.strictObject({
      request: text,
      ...Details.pick({ output_schema: true, max_steps: true, model: true, provider: true }).shape,
    }),
    output: Report,
    policy: { effect: 'execute', default: 'allow' },
    timeout: null,
  }),
}
