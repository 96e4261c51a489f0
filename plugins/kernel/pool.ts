import { setTimeout as sleep } from 'node:timers/promises'
import { untilAborted } from '#lib/abort'
import { messageOf, type Reservation, type Session } from '#sdk'
import { Kernel, type KernelContext } from './kernel.ts'
import type { Runtime } from './language.ts'

interface Spare {
  reservation: Reservation
  unwanted: AbortController
  started: Promise<{ kernel: Kernel; fingerprint: string } | undefined>
}

/** Starting a kernel takes a core, which the first cell of the session that just opened needs more. */
const refillMs = 100

/**
 * Where frames get their kernels: a spare if one is waiting, and else a new one. A sandbox is built around one
 * session's folders, so a spare belongs to the session that a project will open next, and can never serve another.
 */
export class KernelPool {
  readonly #context: KernelContext
  readonly #limit: number
  /** By session, oldest first. */
  readonly #spares = new Map<string, Spare>()
  readonly #discards = new Set<Promise<void>>()
  readonly #closing = new AbortController()

  constructor(context: KernelContext) {
    const { options, settings } = context
    this.#context = context
    this.#limit = settings.serving ? options.spares : 0
    context.onDispose(() => this.#close())
    context.onSessionEnd(({ id }) => this.#discard(id))
    if (this.#limit > 0) context.keepAlive()
    // A member's kernel has their own packages, so it has to wait until one of them has come.
    if (!settings.team) void this.#refill()
  }

  /** What the session's next kernel would run on. The session hears how a build is going. */
  runtime(session: Session): Promise<Runtime> {
    const { language, host, log } = this.#context
    return language.runtime(session, (message) => {
      log(message)
      host.emit(session, 'kernel_setup', { message })
    })
  }

  async kernelFor(session: Session, frameId: string, runtime: Runtime, signal: AbortSignal): Promise<Kernel> {
    const spare = frameId === session.id ? await this.#take(session, runtime) : undefined
    const kernel = spare ?? (await new Kernel(this.#context, runtime).launch(session, frameId, signal))
    void this.#refill(session)
    return kernel
  }

  /** Gets a kernel ready for the next session that is like this one. */
  async #refill(like?: Pick<Session, 'project' | 'user'>): Promise<void> {
    if (this.#limit === 0) return
    await sleep(refillMs, undefined, { ref: false })
    // One of them may be about to cancel this project's reservation.
    await Promise.all(this.#discards)
    if (this.#closing.signal.aborted) return
    try {
      const reservation = this.#context.host.reserveSession(like?.project)
      const session = { ...reservation.session, user: like?.user ?? '' }
      if (this.#spares.has(session.id)) return
      const unwanted = new AbortController()
      // A session that gets no spare starts a kernel itself, and hears of the fault then.
      const started = this.#startSpare(session, unwanted.signal).catch(() => undefined)
      this.#spares.set(session.id, { reservation, unwanted, started })
      for (const id of [...this.#spares.keys()].slice(0, -this.#limit)) void this.#discard(id)
      void reservation.opened.then(() => this.#refill(session))
    } catch (error) {
      this.#context.log(`Could not start a spare kernel: ${messageOf(error)}`)
    }
  }

  async #startSpare(session: Session, signal: AbortSignal): Spare['started'] {
    const { language, log } = this.#context
    const runtime = await untilAborted(this.#closing.signal, language.runtime(session, log))
    // Taken first, so that a change during the start makes the spare stale.
    const fingerprint = await this.#fingerprint(session, runtime)
    signal.throwIfAborted()
    return { fingerprint, kernel: await new Kernel(this.#context, runtime).launch(session, session.id, signal) }
  }

  /** The session's spare, if it is all that a kernel started now would be. */
  async #take(session: Session, runtime: Runtime): Promise<Kernel | undefined> {
    const spare = this.#spares.get(session.id)
    if (!spare) return undefined
    const started = await spare.started
    const now = await this.#fingerprint(session, runtime).catch(() => undefined)
    const isCurrent = started && started.fingerprint === now
    if (isCurrent && started.kernel.endedBecause === undefined && this.#spares.delete(session.id)) return started.kernel
    await this.#discard(session.id)
    return undefined
  }

  async #fingerprint(session: Session, runtime: Runtime): Promise<string> {
    const { launcher, host } = this.#context
    const frame = host.frame({ session, frameId: session.id })
    return (await launcher.fingerprint({ session, frame, program: runtime.program })) + runtime.fingerprint()
  }

  async #discard(sessionId: string): Promise<void> {
    const spare = this.#spares.get(sessionId)
    if (!spare) return
    this.#spares.delete(sessionId)
    const discarded = end(spare).catch((error) => this.#context.log(`Could not end a spare: ${messageOf(error)}`))
    this.#discards.add(discarded)
    await discarded
    this.#discards.delete(discarded)
  }

  async #close(): Promise<void> {
    this.#closing.abort()
    await Promise.all([...this.#discards, ...[...this.#spares.keys()].map((id) => this.#discard(id))])
  }
}

async function end({ reservation, unwanted, started }: Spare): Promise<void> {
  unwanted.abort()
  await (await started)?.kernel.kill('it was never needed')
  reservation.cancel()
}
