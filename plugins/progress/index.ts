import { and, desc, eq, ne, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import { type Call, definePlugin, HostError, z } from '#sdk'
import { methods, type Plan, type Todo } from './methods.ts'
import { masks, migrations, plans, reviews } from './tables.ts'

const reviewsShown = 20
const newestFirst = desc(sql`rowid`)

export default definePlugin({
  id: 'progress',
  apiVersion: 1,
  summary: 'Todos, plans and reviews.',
  options: z.strictObject({
    /** What `review_status` names as the reviewer. */
    reviewerModel: z.string().min(1).optional(),
  }),
  methods,
  migrations,
  masks,

  activate({ db, options, secrets, sessionMemory }) {
    const todosByFrame = sessionMemory('todos', () => new Map<string, Todo[]>())

    function findPlan({ session, frameId }: Call, id: string | undefined): Plan {
      const wanted =
        id === undefined ? and(eq(plans.frame_id, frameId), ne(plans.status, 'discarded')) : eq(plans.plan_id, id)
      const plan = db
        .select()
        .from(plans)
        .where(and(eq(plans.session_id, session.id), wanted))
        .orderBy(newestFirst)
        .get()
      if (plan) return plan
      throw new HostError(
        'not_found',
        `This session has no plan${id === undefined ? '' : ` "${id}"`}. Create one with plan_create.`,
      )
    }

    function changePlan(plan: Plan, changes: Partial<Plan>): Plan {
      db.update(plans).set(changes).where(eq(plans.plan_id, plan.plan_id)).run()
      return { ...plan, ...changes }
    }

    return {
      todoWrite(input, { session, frameId }) {
        const todos = withIds(input.todos, 'todos')
        todosByFrame(session).set(frameId, todos)
        return { ok: true, count: todos.length, todos }
      },

      todoRead: (_, { session, frameId }) => ({ todos: todosByFrame(session).get(frameId) ?? [] }),

      planCreate(input, { session, frameId }) {
        const { title, steps: given } = secrets.mask(session, input)
        const titled = given.map((step) => (typeof step === 'string' ? { title: step } : step))
        const steps = withIds(titled, 'steps').map((step) => ({ ...step, status: 'pending' as const, note: null }))
        const place = { session_id: session.id, frame_id: frameId }
        return db
          .insert(plans)
          .values({ ...place, plan_id: newId('plan'), title, status: 'proposed', steps, created_at: Date.now() })
          .returning()
          .get()
      },

      planUpdate(input, call) {
        const { status, note, ...ids } = secrets.mask(call.session, input)
        const plan = findPlan(call, ids.plan_id)
        const { plan_id } = plan
        const step_id = String(ids.step_id)
        if (plan.status === 'discarded')
          throw new HostError('conflict', `Plan ${plan_id} was discarded. Create a new one.`)
        if (!plan.steps.some(({ id }) => id === step_id)) {
          const known = clip(plan.steps.map(({ id }) => id).join(', '), 500)
          throw new HostError('not_found', `Plan ${plan_id} has no step "${step_id}". Its steps are: ${known}.`)
        }
        changePlan(plan, {
          steps: plan.steps.map((step) => (step.id === step_id ? { ...step, status, note: note ?? step.note } : step)),
        })
        call.emit('plan_progress', { plan_id, step_id, status, note: note ?? null })
        return { ok: true, plan_id, step_id, status }
      },

      planRead: ({ plan_id }, call) => findPlan(call, plan_id),

      planDiscard: ({ plan_id }, call) => changePlan(findPlan(call, plan_id), { status: 'discarded' }),

      reviewRecord(input, call) {
        const review = secrets.mask(call.session, input)
        const plan = review.plan_id === undefined ? null : findPlan(call, review.plan_id)
        if (plan && plan.status !== 'discarded')
          changePlan(plan, { status: review.verdict === 'approved' ? 'approved' : 'proposed' })
        return db
          .insert(reviews)
          .values({ ...review, review_id: newId('review'), session_id: call.session.id, created_at: Date.now() })
          .returning()
          .get()
      },

      reviewStatus: (_, { session }) => ({
        enabled: options.reviewerModel !== undefined,
        reviewer_model: options.reviewerModel ?? null,
        reviews: db
          .select()
          .from(reviews)
          .where(eq(reviews.session_id, session.id))
          .orderBy(newestFirst)
          .limit(reviewsShown)
          .all()
          .reverse(),
      }),
    }
  },
})

function withIds<Item extends object>(
  items: (Item & { id?: string | number })[],
  argument: string,
): (Item & { id: string })[] {
  const seen = new Set<string>()
  return items.map((item, index) => {
    const id = String(item.id ?? index + 1)
    if (seen.has(id))
      throw new HostError('invalid_input', `Two of the "${argument}" have the id "${id}". Give each its own.`)
    seen.add(id)
    return { ...item, id }
  })
}
