import { defineMethod, z } from '#sdk'

const Status = z.enum(['pending', 'in_progress', 'completed', 'failed', 'skipped'])
const text = z.string().trim().min(1).max(10_000)
/** People number their steps as often as they name them. */
const id = z.union([z.string().trim().min(1).max(100), z.int()])
const plan_id = z.string().max(100).optional().describe('Default: the newest plan that is not discarded.')

const Todo = z.object({
  id: z.string(),
  content: z.string(),
  status: Status,
  priority: z.enum(['high', 'medium', 'low']),
})
const Step = z.object({ id: z.string(), title: z.string(), status: Status, note: z.string().nullable() })
const Plan = z.object({
  plan_id: z.string(),
  title: z.string(),
  status: z.enum(['proposed', 'approved', 'discarded']),
  steps: z.array(Step),
  created_at: z.number(),
})
const Review = z.object({
  review_id: z.string(),
  plan_id: z.string().nullable(),
  verdict: z.enum(['approved', 'changes_requested', 'rejected']),
  summary: z.string(),
  reviewer: z.string().nullable().describe('As the caller named it. The host does not check this.'),
  created_at: z.number(),
})

export type Todo = z.output<typeof Todo>
export type Plan = z.output<typeof Plan>
export type Review = z.output<typeof Review>

const reads = { effect: 'read', default: 'allow', group: 'workflow' } as const
const stores = { effect: 'store', default: 'allow', group: 'workflow' } as const

export const methods = {
  todoWrite: defineMethod({
    name: 'todo_write',
    summary: 'Replace the todo list.',
    example: 'host.todo_write([{"content": "Load the counts"}, {"content": "Cluster", "priority": "high"}])',
    input: z.strictObject({
      todos: z
        .array(
          z.strictObject({
            id: id.optional().describe('Default: its position, from 1.'),
            content: text,
            status: Status.default('pending'),
            priority: Todo.shape.priority.default('medium'),
          }),
        )
        .max(1000),
    }),
    output: z.object({ ok: z.literal(true), count: z.number(), todos: z.array(Todo) }),
    policy: stores,
  }),

  todoRead: defineMethod({
    name: 'todo_read',
    summary: 'Read the todo list.',
    output: z.object({ todos: z.array(Todo) }),
    policy: reads,
    quiet: true,
  }),

  planCreate: defineMethod({
    name: 'plan_create',
    summary: 'Store a plan, as a list of steps.',
    example: 'host.plan_create("Cluster the cells", ["Filter", "Normalise", "Cluster"])',
    input: z.strictObject({
      title: text,
      steps: z
        .array(z.union([text, z.strictObject({ id: id.optional(), title: text })]))
        .min(1)
        .max(1000)
        .describe('Titles, or {id, title}. An id defaults to the position, from 1.'),
    }),
    output: Plan,
    policy: stores,
  }),

  planUpdate: defineMethod({
    name: 'plan_update',
    summary: 'Set the status of one step of a plan.',
    example: 'host.plan_update("1", "completed", note="2,638 cells kept")',
    input: z.strictObject({ step_id: id, status: Status, note: text.optional(), plan_id }),
    output: z.object({ ok: z.literal(true), plan_id: z.string(), step_id: z.string(), status: Status }),
    policy: stores,
  }),

  planRead: defineMethod({
    name: 'plan_read',
    summary: 'Read a plan and the status of its steps.',
    input: z.strictObject({ plan_id }),
    output: Plan,
    policy: reads,
    quiet: true,
    viewable: true,
  }),

  planDiscard: defineMethod({
    name: 'plan_discard',
    summary: 'Set a plan aside, so that the one before it is current again.',
    input: z.strictObject({ plan_id }),
    output: Plan,
    policy: stores,
  }),

  reviewRecord: defineMethod({
    name: 'review_record',
    summary: 'Record a review of the work. Approving a plan marks it approved.',
    example: 'host.review_record("changes_requested", "The doublet filter is missing.")',
    input: z.strictObject({
      verdict: Review.shape.verdict,
      summary: text,
      plan_id: z.string().max(100).optional().describe('The plan that was reviewed, if any.'),
      reviewer: z.string().trim().min(1).max(200).optional(),
    }),
    output: Review,
    policy: stores,
  }),

  reviewStatus: defineMethod({
    name: 'review_status',
    summary: 'Read the last 20 reviews, oldest first.',
    output: z.object({
      enabled: z.boolean().describe('The operator has named a model that should review the work.'),
      reviewer_model: z.string().nullable(),
      reviews: z.array(Review),
    }),
    policy: reads,
    quiet: true,
  }),
}
