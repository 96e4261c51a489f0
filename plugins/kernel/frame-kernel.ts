import { untilAborted } from '#lib/abort'
import { type Caller, HostError, messageOf, type Notice } from '#sdk'
import type { Cell, CellContext } from './cell.ts'
import type { Kernel, Owner } from './kernel.ts'
import type { KernelPool } from './pool.ts'
import { type Memento, RemoteKernels } from './remote-kernels.ts'

/** The side of a frame that has the cells. */
export interface KernelUser {
  /** The unfinished ones, oldest first. */
  cells(): Cell[]
  caller(cell: Cell | undefined): Caller
  owner(generation: number): Omit<Owner, 'onDeath'>
  onStart(kernel: Kernel): void
}

/** One frame's kernel, which it starts when that is needed, and replaces when it has to. */
export class FrameKernel {
  current: Kernel | undefined
  /** Whether it has run a cell, so that its end loses something. */
  isUsed = false
  /** What has happened to it since the last cell. */
  readonly notices: Notice[] = []
  /** A session's own kernel on a target goes on when the host stops. */
  readonly outlivesHost: boolean
  readonly #context: CellContext
  readonly #pool: KernelPool
  readonly #user: KernelUser
  readonly #remote: RemoteKernels | undefined
  readonly #closing = new AbortController()
  #starting: Promise<Kernel> | undefined
  #takingUp: Promise<Memento['cell']> | undefined
  #ending: Promise<unknown> = Promise.resolve()
  #releasePlugin: (() => void) | undefined
  /** That of the last kernel that started. */
  #executable: string | undefined

  constructor(context: CellContext, pool: KernelPool, user: KernelUser) {
    this.#context = context
    this.#pool = pool
    this.#user = user
    this.#remote = context.session.remote && new RemoteKernels(context)
    this.outlivesHost = this.#remote !== undefined && context.frame.frame_id === context.session.id
    if (!this.outlivesHost) this.#takingUp = Promise.resolve(null)
  }

  get isStarting(): boolean {
    return this.#starting !== undefined
  }

  /** What a slow start is waiting for, as a sentence about a queued cell. */
  get delay(): string | undefined {
    if (this.#remote?.progress) return this.#remote.progress
    const { building } = this.#context.language
    if (!this.isStarting || !building) return undefined
    return `It waits while labhost builds ${building}. That happens once, and can take a few minutes.`
  }

  async started(): Promise<Kernel> {
    if (this.current) return this.current
    this.#starting ??= this.#start().finally(() => {
      this.#starting = undefined
    })
    return this.#starting
  }

  /** A kernel from which all is hidden that has to be by now. Tell its confinement when the work has ended. */
  async forWork(): Promise<Kernel> {
    const kernel = await this.started()
    const reason = await kernel.confinement?.beforeWork()
    if (reason === undefined && kernel === this.current) return kernel
    if (reason !== undefined) await this.stop(reason, true)
    const next = await this.started()
    const failure = await next.confinement?.beforeWork()
    if (failure) throw new HostError('conflict', `The cell was not run: ${failure}. Try again.`)
    return next
  }

  /**
   * Gives the cell that the kernel of an earlier host was on.
   * No other kernel starts before this has worked, since that would end the one that is there.
   */
  takeUp(): Promise<Memento['cell']> {
    this.#takingUp ??= this.#takeUp().catch((error) => {
      this.#takingUp = undefined
      throw error
    })
    return this.#takingUp
  }

  async stop(reason: string, isIdle: boolean): Promise<void> {
    this.#lose(reason, (kernel) => kernel.stop(reason, isIdle))
    await this.#ending
  }

  /** Leaves it running. */
  detach(): void {
    this.current?.detach()
    this.current = undefined
    this.#releasePlugin?.()
  }

  /** Stops it for good. */
  async close(reason: string, isIdle: boolean): Promise<void> {
    this.#closing.abort(new HostError('unavailable', `The kernel was not started, because ${reason}.`))
    await this.#starting?.catch(() => {})
    await this.stop(reason, isIdle)
  }

  async #start(): Promise<Kernel> {
    const { frame, store, keepAlive } = this.#context
    await this.takeUp()
    if (this.current) return this.current
    const release = keepAlive()
    try {
      await this.#ending
      const kernel = await this.#launch()
      const generation = await Promise.resolve()
        .then(() => store.nextGeneration(frame))
        .catch((error) => kernel.kill('it could not start').then(() => Promise.reject(error)))
      await kernel.attach(this.#ownerOf(generation), generation, this.#closing.signal)
      kernel.remember(null)
      this.#onStart(kernel)
      this.#releasePlugin = release
      return kernel
    } catch (error) {
      release()
      throw error
    }
  }

  async #launch(): Promise<Kernel> {
    const { session, frame } = this.#context
    const { signal } = this.#closing
    if (this.#remote) {
      const [cell, unwanted] = [this.#user.cells()[0], new AbortController()]
      void cell?.ended.catch(() => {}).then(() => unwanted.abort())
      return this.#remote.start(this.#user.caller(cell), signal, unwanted.signal)
    }
    // Others may share its build, so that is not cancelled.
    const runtime = await untilAborted(signal, this.#pool.runtime(session))
    return this.#pool.kernelFor(session, frame.frame_id, runtime, signal)
  }

  async #takeUp(): Promise<Memento['cell']> {
    const { store, frame, keepAlive } = this.#context
    const resumed = this.#user.cells().find(({ submission }) => submission.resumed)
    const found = await this.#remote?.earlier(this.#closing.signal, resumed !== undefined)
    if (found && 'endedBecause' in found && store.hasRunCells(frame)) {
      this.notices.push(variablesLost(found.endedBecause))
      this.#executable = ''
    }
    if (!found || 'endedBecause' in found) return null
    const { kernel, memento } = found
    kernel.adopt(this.#ownerOf(memento.generation), memento.generation)
    this.#executable = kernel.runtime.program.executable
    this.#onStart(kernel)
    this.isUsed = true
    this.#releasePlugin = keepAlive()
    if (resumed && memento.cell?.id === resumed.id) return memento.cell
    // What it said in a cell that has been stored is no news.
    if (memento.cell) void kernel.client.follow(memento.cell.msg_id, () => {})
    kernel.process.detachable?.replay()
    if (!(await kernel.readiness.check()) && kernel.endedBecause) await this.#ending
    return null
  }

  #ownerOf(generation: number): Owner {
    return { ...this.#user.owner(generation), onDeath: (reason) => this.#onDeath(reason) }
  }

  #onStart(kernel: Kernel): void {
    const { session, frame, store, host, languageId } = this.#context
    const { generation, runtime } = kernel
    const { executable } = runtime.program
    if (this.#executable === undefined && store.hasRunCells(frame)) {
      this.notices.push(variablesLost('the session was resumed in a new host process'))
    }
    if (executable !== this.#executable) this.notices.push(...kernel.introduction)
    this.#executable = executable
    this.isUsed = false
    this.current = kernel
    this.#user.onStart(kernel)
    host.emit(session, 'kernel_started', { frame_id: frame.frame_id, generation, [languageId]: executable })
  }

  #onDeath(reason: string): void {
    const { signal } = this.#closing
    if (!this.current) return
    this.#lose(reason, (kernel) => kernel.kill(reason))
    // One that dies unused might do so for ever, so it waits until a cell wants it.
    if (!this.isUsed || signal.aborted || this.#remote) return
    this.started().catch((error) => {
      if (!signal.aborted) this.#context.log(`Could not replace a kernel: ${messageOf(error)}`)
    })
  }

  #lose(reason: string, end: (kernel: Kernel) => Promise<void>): void {
    const { session, frame, host, log } = this.#context
    const kernel = this.current
    if (!kernel) return
    const loss = variablesLost(reason)
    host.emit(session, 'kernel_lost', {
      frame_id: frame.frame_id,
      generation: kernel.generation,
      message: this.#closing.signal.aborted ? `The kernel ended: ${reason}.` : loss.message,
    })
    if (this.isUsed) this.notices.push(loss)
    this.current = undefined
    this.#releasePlugin?.()
    this.#ending = end(kernel).then(() => {
      // These are of files that it left as it ended. With no cell to come, the operator is told.
      for (const notice of kernel.notices.splice(0).filter(({ kind }) => kind === 'file_held')) {
        if (this.#closing.signal.aborted) log(notice.message)
        else this.notices.push(notice)
      }
    })
  }
}

export function variablesLost(reason: string): Notice {
  return {
    kind: 'kernel_restarted',
    message: `Kernel restarted, variables lost: ${reason}. Bring them back with host.kernel.restore(), or run the earlier cells again.`,
  }
}
