import type { PluginContext } from '#sdk'
import { type Caller, HostError, messageOf, type Notice, type Outcome } from '#sdk'
import type { ProjectPython } from '../python/project.ts'
import type { Line } from './bridge.ts'
import { Readiness } from './jupyter/readiness.ts'
import type { Message } from './jupyter/wire.ts'
import type { Kernel } from './kernel.ts'
import type { CellContext } from './live-cell.ts'
import type { KernelSupply } from './supply.ts'

export interface FrameContext extends CellContext, Pick<PluginContext, 'keepAlive' | 'beginWork'> {
  supply: KernelSupply
}

interface Listeners {
  caller(): Caller
  onCall(method: string, input: unknown, line: Line, generation: number): Promise<Outcome>
  onStray(message: Message): void
}

const probeMs = 2000

/** A frame's kernel across its generations: starting it, replacing it, and saying what was lost. */
export class KernelSlot {
  current: Kernel | undefined
  readonly readiness = new Readiness(() => this.#probe())
  readonly #context: FrameContext
  readonly #listeners: Listeners
  readonly #closing = new AbortController()
  #starting: Promise<Kernel> | undefined
  #ending: Promise<unknown> = Promise.resolve()
  #release: (() => void) | undefined
  #notices: Notice[] = []
  #lossReported = false
  #announcedPython: string | undefined
  #used = false

  constructor(context: FrameContext, listeners: Listeners) {
    this.#context = context
    this.#listeners = listeners
  }

  get isStarting(): boolean {
    return this.#starting !== undefined
  }

  async kernel(): Promise<Kernel> {
    if (this.current) return this.current
    this.#starting ??= this.#start().finally(() => {
      this.#starting = undefined
    })
    return this.#starting
  }

  /** A kernel from which all is hidden that has to be by now. Tell its guard when the work has ended. */
  async guardedKernel(): Promise<Kernel> {
    const kernel = await this.kernel()
    const reason = await kernel.guard?.beforeWork()
    if (reason === undefined && kernel === this.current) return kernel
    if (reason !== undefined) await this.stop(reason, true)
    const next = await this.kernel()
    const failure = await next.guard?.beforeWork()
    if (failure) throw new HostError('conflict', `The cell was not run: ${failure}. Try again.`)
    return next
  }

  /** The running kernel's Python, or else the one that the next kernel would get. */
  async runtime(): Promise<ProjectPython> {
    const { supply, session, host, log } = this.#context
    const onProgress = (message: string): void => {
      log(message)
      host.emit(session, 'kernel_setup', { message })
    }
    return this.current?.runtime ?? supply.runtimes.forSession(session, onProgress)
  }

  /** What has happened to the kernel since the last cell. */
  takeNotices(): Notice[] {
    this.#used = true
    return [...this.#notices.splice(0), ...(this.current?.notices.splice(0) ?? [])]
  }

  async stop(reason: string, isIdle: boolean): Promise<void> {
    const kernel = this.current
    if (kernel) {
      this.#lost(reason)
      this.#ending = kernel.stop(reason, isIdle).then(() => this.#keepNotices(kernel))
    }
    await this.#ending
  }

  async close(reason: string, isIdle: boolean): Promise<void> {
    this.#closing.abort(new HostError('unavailable', `The kernel was not started, because ${reason}.`))
    await this.#starting?.catch(() => {})
    await this.stop(reason, isIdle)
  }

  async #start(): Promise<Kernel> {
    const { session, place, store, supply, keepAlive } = this.#context
    const { signal } = this.#closing
    const release = keepAlive()
    try {
      await this.#ending
      const runtime = await unlessAborted(this.runtime(), signal)
      const generation = store.nextGeneration(place)
      const kernel = await supply.kernelFor(session, place.frame_id, runtime, signal)
      await kernel.attach({
        generation,
        signal,
        caller: this.#listeners.caller,
        onCall: (method, input, line) => this.#listeners.onCall(method, input, line, generation),
        onStray: this.#listeners.onStray,
        onDeath: (reason) => this.#died(reason),
      })
      this.#started(kernel)
      this.#release = release
      return kernel
    } catch (error) {
      release()
      throw error
    }
  }

  #started(kernel: Kernel): void {
    const { session, place, store, host } = this.#context
    const { generation, runtime } = kernel
    const python = runtime.interpreter.executable
    if (!this.#lossReported && store.hasRunCells(place)) {
      this.#notices.push(variablesLost('the session was resumed in a new host process'))
    }
    const isNews = ({ kind }: Notice): boolean => python !== this.#announcedPython || kind === 'sandbox'
    this.#notices.push(...runtime.notices.filter(isNews))
    this.#lossReported = true
    this.#announcedPython = python
    this.#used = false
    this.current = kernel
    this.readiness.forget()
    host.emit(session, 'kernel_started', { frame_id: place.frame_id, generation, python })
  }

  #died(reason: string): void {
    const kernel = this.current
    if (!kernel) return
    this.#lost(reason)
    this.#ending = kernel.kill(reason).then(() => this.#keepNotices(kernel))
    // One that dies unused might do so for ever, so it waits until a cell wants it.
    if (!this.#used || this.#closing.signal.aborted) return
    this.kernel().catch((error) => {
      if (!this.#closing.signal.aborted) this.#context.log(`Could not replace a kernel: ${messageOf(error)}`)
    })
  }

  /** Of files that it left as it ended. With no cell to come, the operator is told. */
  #keepNotices({ notices }: Kernel): void {
    for (const notice of notices.splice(0).filter(({ kind }) => kind === 'file_held')) {
      if (this.#closing.signal.aborted) this.#context.log(notice.message)
      else this.#notices.push(notice)
    }
  }

  #lost(reason: string): void {
    const { session, place, host } = this.#context
    const notice = variablesLost(reason)
    host.emit(session, 'kernel_lost', {
      frame_id: place.frame_id,
      generation: this.current?.generation,
      message: notice.message,
    })
    if (this.#used) this.#notices.push(notice)
    this.current = undefined
    this.readiness.forget()
    this.#release?.()
  }

  async #probe(): Promise<boolean> {
    const kernel = this.current ?? (await this.#starting?.catch(() => undefined))
    return (await kernel?.client.probe(probeMs)) ?? false
  }
}

export function variablesLost(reason: string): Notice {
  return {
    kind: 'kernel_restarted',
    message: `Kernel restarted, variables lost: ${reason}. Run the earlier cells again.`,
  }
}

/** Stops waiting for work that others share, and so must not be cancelled itself. */
function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    signal.addEventListener('abort', abort)
    if (signal.aborted) abort()
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}
