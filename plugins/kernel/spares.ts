import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf, type Reservation, type Session } from '#sdk'
import type { ProjectPython } from '../python/project.ts'
import type { Kernel } from './kernel.ts'

interface SpareContext {
  limit: number
  reserve(project?: string): Reservation
  runtime(session: Session): Promise<ProjectPython>
  fingerprint(session: Session, runtime: ProjectPython): Promise<string>
  launch(session: Session, runtime: ProjectPython, signal: AbortSignal): Promise<Kernel>
  log(message: string): void
}

interface Spare {
  reservation: Reservation
  unwanted: AbortController
  started: Promise<{ kernel: Kernel; fingerprint: string } | undefined>
}

/** Starting a kernel takes a core, which the first cell of the session that just opened needs more. */
const refillMs = 100

/**
 * Kernels started before their sessions exist. A sandbox is built around one session's folders,
 * so each belongs to the session that a project will open next, and can never serve another.
 */
export class Spares {
  readonly #context: SpareContext
  /** By session, oldest first. */
  readonly #spares = new Map<string, Spare>()
  readonly #discards = new Set<Promise<void>>()
  #isClosed = false

  constructor(context: SpareContext) {
    this.#context = context
  }

  /** Gets a kernel ready for the next session that is like this one. */
  async refill(like?: Pick<Session, 'project' | 'user'>): Promise<void> {
    const { limit, reserve, log } = this.#context
    if (limit === 0) return
    await sleep(refillMs, undefined, { ref: false })
    // One of them may be about to cancel this project's reservation.
    await Promise.all(this.#discards)
    if (this.#isClosed) return
    try {
      const reservation = reserve(like?.project)
      const session = { ...reservation.session, user: like?.user ?? '' }
      if (this.#spares.has(session.id)) return
      const unwanted = new AbortController()
      // A session that gets no spare starts a kernel itself, and hears of the fault then.
      const started = this.#start(session, unwanted.signal).catch(() => undefined)
      this.#spares.set(session.id, { reservation, unwanted, started })
      for (const id of [...this.#spares.keys()].slice(0, -limit)) void this.discard(id)
      void reservation.opened.then(() => this.refill(session))
    } catch (error) {
      log(`Could not start a spare kernel: ${messageOf(error)}`)
    }
  }

  /** The session's spare, if it is all that a kernel started now would be. */
  async take(session: Session, runtime: ProjectPython): Promise<Kernel | undefined> {
    const spare = this.#spares.get(session.id)
    if (!spare) return undefined
    const started = await spare.started
    const now = await this.#context.fingerprint(session, runtime).catch(() => undefined)
    const isCurrent = started && started.fingerprint === now
    if (isCurrent && started.kernel.endedBecause === undefined && this.#spares.delete(session.id)) return started.kernel
    await this.discard(session.id)
    return undefined
  }

  async discard(sessionId: string): Promise<void> {
    const spare = this.#spares.get(sessionId)
    if (!spare) return
    this.#spares.delete(sessionId)
    const discarded = end(spare).catch((error) => this.#context.log(`Could not end a spare: ${messageOf(error)}`))
    this.#discards.add(discarded)
    await discarded
    this.#discards.delete(discarded)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#discards, ...[...this.#spares.keys()].map((id) => this.discard(id))])
  }

  async #start(session: Session, signal: AbortSignal): Spare['started'] {
    const runtime = await this.#context.runtime(session)
    // Taken first, so that a change during the start makes the spare stale.
    const fingerprint = await this.#context.fingerprint(session, runtime)
    signal.throwIfAborted()
    return { fingerprint, kernel: await this.#context.launch(session, runtime, signal) }
  }
}

async function end({ reservation, unwanted, started }: Spare): Promise<void> {
  unwanted.abort()
  await (await started)?.kernel.kill('it was never needed')
  reservation.cancel()
}
