import { PassThrough } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Target } from 'labhost/plugins/remote-compute/contract'
import { untilAborted } from '#lib/abort'
import { HostError, messageOf, type Session, z } from '#sdk'
import type { Context } from './context.ts'
import { Link } from './link.ts'
import { joinScript } from './scripts.ts'
import { type Standing, standingOf } from './standing.ts'

export const KernelFacts = z.object({ memento: z.looseObject({}), seen: z.int(), scratch: z.string() })

const Facts = z.object({
  python: z.string(),
  no_sandbox: z.string().nullable(),
  kernel: KernelFacts.extend({ name: z.string() }).nullable(),
})
export type Facts = z.output<typeof Facts>

const [firstRetrySeconds, longestRetrySeconds] = [0.25, 30]
const triesForCause = 8
const warningSeconds = 600

/** A session's keeper on its target, and the connection to it, which is made again for as long as it lives. */
export class Allocation {
  readonly id: string
  readonly target: Target
  readonly link = new Link()
  /** Resolves with why it is over. It stays pending if the host only leaves it. */
  readonly ended: Promise<string>
  /** Set once it has been reached. */
  facts: Facts | undefined
  onEnd: (because: string) => void = () => {}
  readonly #context: Context
  readonly #session: Session
  readonly #leaving = new AbortController()
  #end: (because: string) => void = () => {}
  #warning: NodeJS.Timeout | undefined
  #isWarned = false

  constructor(context: Context, session: Session, target: Target, id: string) {
    this.id = id
    this.target = target
    this.#context = context
    this.#session = session
    this.ended = new Promise((resolve) => {
      this.#end = resolve
    })
  }

  get folder(): string {
    return `${this.#session.remote?.paths?.root}/kernels/${this.id}`
  }

  /** Tries once. It throws if the target cannot be reached. */
  async connect(signal: AbortSignal): Promise<Standing> {
    if (this.facts) return { state: 'running', secondsLeft: null }
    const { standing, lost } = await this.#join(signal)
    if (!lost) return standing
    this.facts = await untilAborted(signal, Promise.race([this.link.ask('describe', {}, Facts), lost]))
    void lost.catch(() => this.#stayConnected())
    return standing
  }

  end(because: string): void {
    if (this.#leaving.signal.aborted) return
    this.onEnd(because)
    this.#end(because)
    this.leave(new HostError('unavailable', `The kernel is gone: ${because}.`))
  }

  leave(reason: unknown): void {
    clearTimeout(this.#warning)
    this.#leaving.abort(reason)
    this.link.close(reason)
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#leaving
    let [seconds, isTold] = [firstRetrySeconds, false]
    for (; !signal.aborted; seconds = Math.min(2 * seconds, longestRetrySeconds)) {
      try {
        const { lost } = await this.#join(signal)
        if (!lost) continue
        if (isTold) this.#tell(`The connection to "${this.target.alias}" is back.`)
        ;[seconds, isTold] = [firstRetrySeconds, false]
        await lost
      } catch (error) {
        if (!signal.aborted && !isTold && seconds > firstRetrySeconds) {
          this.#tell(`The kernel runs on, and labhost keeps trying. ${messageOf(error)}`)
          isTold = true
        }
      } finally {
        await sleep(seconds * 1000, undefined, { signal }).catch(() => {})
      }
    }
  }

  /** `lost` is given if it is now connected, and rejects when it no longer is. */
  async #join(signal: AbortSignal): Promise<{ standing: Standing; lost?: Promise<never> }> {
    for (let tries = 1; ; tries++) {
      const joined = await this.#joinOnce(signal)
      const { standing } = joined
      if (standing.state === 'running') this.#warnBefore(standing.secondsLeft)
      if (standing.state !== 'ended') return joined
      if (standing.isCertain || tries === triesForCause) {
        this.end(standing.because)
        return joined
      }
      await sleep(500, undefined, { signal })
    }
  }

  #joinOnce(signal: AbortSignal): Promise<{ standing: Standing; lost?: Promise<never> }> {
    const { alias, ssh } = this.target
    const [input, unwanted] = [new PassThrough(), new AbortController()]
    const giveUp = (): void => unwanted.abort(signal.reason)
    signal.addEventListener('abort', giveUp)
    return new Promise<{ standing: Standing; lost?: Promise<never> }>((resolve, reject) => {
      const exchange = { purpose: "reach the session's kernel", script: joinScript(this.target, this.id), input }
      const ending = AbortSignal.any([unwanted.signal, this.#leaving.signal])
      const connection = ssh.read({ ...exchange, signal: ending, seconds: null }, async (reader) => {
        const standing = standingOf(await reader.until('\n'), alias)
        if (standing.state !== 'running') return resolve({ standing })
        await this.link.serve(reader, input, () => resolve({ standing, lost: connection as Promise<never> }))
      })
      connection.catch(reject).finally(() => input.destroy())
    }).finally(() => signal.removeEventListener('abort', giveUp))
  }

  #warnBefore(secondsLeft: number | null): void {
    clearTimeout(this.#warning)
    if (secondsLeft === null || this.#isWarned) return
    const ahead = Math.min(secondsLeft, warningSeconds)
    const message =
      `The allocation on "${this.target.alias}" reaches its time limit in about ${Math.ceil(ahead / 60)} min, which ends the kernel. ` +
      'Save what matters to files. The next cell after that asks for a new one, and host.kernel.restore() works there.'
    const warn = (): void => {
      this.#isWarned = true
      this.#context.host.notify(this.#session.id, { kind: 'time_limit', message })
    }
    this.#warning = setTimeout(warn, Math.min((secondsLeft - ahead) * 1000, 2 ** 31 - 1)).unref()
  }

  #tell(message: string): void {
    this.#context.log(message)
    this.#context.host.emit(this.#session, 'kernel_setup', { message })
  }
}
