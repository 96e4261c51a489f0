import { eq, sql } from 'drizzle-orm'
import { type Database, HostError, type Session, type z } from '#sdk'
import type { methods } from './methods.ts'
import { usage } from './tables.ts'

export interface Spending {
  model: string
  input_tokens: number
  output_tokens: number
  isEstimated: boolean
}

/** Counts each session's tokens, and holds it to its budget. */
export class TokenUsage {
  readonly #budget: number | null
  readonly #db: Database
  readonly #add
  readonly #read

  constructor(db: Database, budget: number | undefined) {
    const { placeholder } = sql
    this.#budget = budget ?? null
    this.#db = db
    this.#add = db
      .insert(usage)
      .values({
        session_id: placeholder('session_id'),
        model: placeholder('model'),
        requests: 1,
        input_tokens: placeholder('input_tokens'),
        output_tokens: placeholder('output_tokens'),
        estimated_requests: placeholder('estimated'),
      })
      .onConflictDoUpdate({
        target: [usage.session_id, usage.model],
        set: {
          requests: sql`requests + 1`,
          input_tokens: sql`input_tokens + excluded.input_tokens`,
          output_tokens: sql`output_tokens + excluded.output_tokens`,
          estimated_requests: sql`estimated_requests + excluded.estimated_requests`,
        },
      })
      .prepare()
    this.#read = db
      .select()
      .from(usage)
      .where(eq(usage.session_id, placeholder('session_id')))
      .prepare()
  }

  record(session: Session, { isEstimated, ...spending }: Spending): void {
    const { room, commits } = this.#db
    const row = { ...spending, session_id: session.id, estimated: Number(isEstimated) }
    // The answer is paid for, so a full disk must not fail it.
    room.eventually(() => commits.beforeReply(() => this.#add.run(row)))
  }

  usage(session: Session): z.output<typeof methods.usage.output> {
    const models = this.#read.all({ session_id: session.id }).map(({ session_id, ...counts }) => counts)
    const total_tokens = models.reduce((sum, each) => sum + each.input_tokens + each.output_tokens, 0)
    return { total_tokens, budget: this.#budget, models }
  }

  requireBudget(session: Session): void {
    if (this.#budget === null) return
    const { total_tokens } = this.usage(session)
    if (total_tokens < this.#budget) return
    throw new HostError(
      'denied',
      `This session has used ${total_tokens} tokens, and its budget is ${this.#budget}. An operator can raise options.llm.sessionTokenBudget.`,
    )
  }
}
