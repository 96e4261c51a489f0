import { type Caller, HostError, messageOf, type Outcome } from '#sdk'
import type { Question } from '../python/sources.ts'
import type { Line } from './bridge.ts'
import { hostStopped } from './cell-store.ts'
import { isFinished } from './contract.ts'
import { Execution } from './execution.ts'
import type { Message } from './jupyter/wire.ts'
import { type FrameContext, KernelSlot, variablesLost } from './kernel-slot.ts'
import { LiveCell } from './live-cell.ts'
import type { Status } from './methods.ts'

/** Output from background threads between cells waits for the next cell, up to this much. */
const maxStrayChars = 200_000

/** Runs one frame's cells, in the order in which they came. */
export class Runner {
  readonly slot: KernelSlot
  readonly #context: FrameContext
  /** The unfinished cells, oldest first. */
  readonly #cells = new Map<string, LiveCell>()
  readonly #ownLines = new WeakSet<object>()
  #queue: Promise<unknown> = Promise.resolve()
  #turns = 0
  #execution: Execution | undefined
  #strays: Message[] = []
  #strayChars = 0
  #idleTimer?: NodeJS.Timeout

  constructor(context: FrameContext) {
    this.#context = context
    this.slot = new KernelSlot(context, {
      caller: () => this.#caller(),
      onCall: (method, input, line, generation) => this.#callFromCell(method, input, line, generation),
      onStray: (message) => this.#stray(message),
    })
  }

  get project(): string {
    return this.#context.session.project
  }

  /** The connection of a caller that is this very kernel, which cannot wait for its own queue. */
  ownLine(via: object | undefined): Line | undefined {
    return via && this.#ownLines.has(via) ? (via as Line) : undefined
  }

  liveCell(id: string): LiveCell | undefined {
    return this.#cells.get(id)
  }

  submit(code: string, timeout: number | undefined): LiveCell {
    const { maxQueuedCells } = this.#context.options
    if (this.#cells.size >= maxQueuedCells) {
      throw new HostError(
        'rate_limited',
        `${maxQueuedCells} cells are already waiting in this session. Let some finish first.`,
      )
    }
    const cell = new LiveCell(this.#context, code)
    if (this.#turns > 0 || !this.slot.current) cell.moveTo('queued')
    this.#cells.set(cell.id, cell)
    void this.#takeTurn(() => this.#run(cell, timeout))
    return cell
  }

  /** Returns the id of the cell that it stops. */
  interrupt(cellId: string | undefined): string | null {
    const cell = cellId ? this.#cells.get(cellId) : this.#cells.values().next().value
    if (!cell) return null
    if (cell === this.#execution?.cell) {
      this.#execution.stop('interrupted')
      this.slot.current?.gateway.cancelAttempts()
    } else {
      this.#cells.delete(cell.id)
      cell.end('interrupted')
    }
    return cell.id
  }

  async restart(): Promise<void> {
    await this.slot.stop('a restart was requested', this.#turns === 0)
    await this.slot.kernel()
  }

  /** Waits behind the queued cells, since the kernel does one thing at a time. */
  ask(question: Question, signal: AbortSignal): Promise<unknown> {
    return this.#takeTurn(async () => {
      signal.throwIfAborted()
      const kernel = await this.slot.kernel()
      if (!(await this.slot.readiness.check())) {
        throw new HostError('unavailable', 'The kernel is not answering. Try again, or call kernel.restart.')
      }
      const interrupt = (): void => kernel.client.interrupt()
      signal.addEventListener('abort', interrupt)
      return kernel.ask(question).finally(() => signal.removeEventListener('abort', interrupt))
    })
  }

  whyQueued(): string {
    const building = this.slot.isStarting && this.#context.supply.runtimes.building
    if (building) return `It waits while labhost builds ${building}. That happens once, and can take a few minutes.`
    const running = this.#execution?.cell.id
    if (running) return `It waits for an earlier cell, ${running}, which may itself be awaiting approval.`
    return 'It waits for the kernel to start.'
  }

  async status(): Promise<Status> {
    const { slot } = this
    const ready = slot.current !== undefined && (await slot.readiness.check())
    const running = this.#execution?.cell.id ?? null
    const stateWithKernel = running ? 'busy' : 'idle'
    return {
      state: slot.current ? stateWithKernel : slot.isStarting ? 'starting' : 'stopped',
      ready,
      generation: slot.current?.generation ?? null,
      python: slot.current?.runtime.interpreter.executable ?? null,
      running_cell: running,
      queued_cells: [...this.#cells.keys()].filter((id) => id !== running),
    }
  }

  async close(reason: string, status: 'lost' | 'interrupted'): Promise<void> {
    for (const cell of this.#cells.values()) {
      cell.notice(
        status === 'lost' ? hostStopped : { kind: 'kernel_closed', message: `The kernel was closed: ${reason}.` },
      )
      cell.end(status)
    }
    await this.slot.close(reason, this.#turns === 0)
    await this.#queue
    clearTimeout(this.#idleTimer)
  }

  #takeTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const release = this.#context.beginWork()
    clearTimeout(this.#idleTimer)
    this.#turns++
    const turn = this.#queue.then(work).finally(() => {
      release()
      if (--this.#turns === 0) this.#stopWhenIdle()
    })
    this.#queue = turn.catch(() => {})
    return turn
  }

  #stopWhenIdle(): void {
    const { idleSeconds } = this.#context.options
    if (!idleSeconds) return
    const stop = (): void => void this.slot.stop(`it was stopped after ${idleSeconds} s with nothing to do`, true)
    this.#idleTimer = setTimeout(stop, idleSeconds * 1000)
  }

  async #run(cell: LiveCell, timeout: number | undefined): Promise<void> {
    try {
      if (isFinished(cell.status)) return
      const kernel = await this.slot.guardedKernel()
      if (isFinished(cell.status)) return await kernel.guard?.afterWork()
      for (const notice of this.slot.takeNotices()) cell.notice(notice)
      this.#handOverStrays(cell)
      this.#execution = new Execution(cell, kernel, this.#context.options.interruptGraceSeconds)
      const caller = { ...this.#caller(), generation: kernel.generation }
      this.#context.host.deliverNotices(caller)
      const status = await this.#execution.run(timeout).finally(() => kernel.guard?.afterWork())
      if (!isFinished(cell.status)) this.#context.host.deliverNotices(caller)
      for (const notice of kernel.notices.splice(0)) cell.notice(notice)
      if (status === 'kernel_restarted' && !isFinished(cell.status))
        cell.notice(variablesLost(kernel.endedBecause ?? 'it ended'))
      const { outputs } = cell.snapshot()
      kernel.gateway.endCell(outputs)
      for (const notice of kernel.guard ? kernel.runtime.explain(outputs, kernel.guard) : []) cell.notice(notice)
      await cell.tellEndListeners()
      cell.end(status)
    } catch (error) {
      cell.notice({ kind: 'not_run', message: messageOf(error) })
      cell.end('error', error)
    } finally {
      this.#execution = undefined
      this.#cells.delete(cell.id)
    }
  }

  #caller(): Caller {
    const { session, place } = this.#context
    const execution = this.#execution
    return {
      session,
      frameId: place.frame_id,
      surface: 'cell',
      actionId: execution?.cell.id,
      onNotice: (notice) => execution?.cell.notice(notice),
      onWait: execution && (() => execution.awaitApproval()),
    }
  }

  #callFromCell(method: string, input: unknown, line: Line, generation: number): Promise<Outcome> {
    this.#ownLines.add(line)
    return this.#context.host.dispatch({ ...this.#caller(), generation, via: line, signal: line.signal }, method, input)
  }

  #stray(message: Message): void {
    if (!['stream', 'display_data', 'update_display_data', 'error'].includes(message.type)) return
    if (this.#execution) {
      this.#execution.cell.receive(message)
      return
    }
    this.#strayChars += JSON.stringify(message).length
    if (this.#strayChars <= maxStrayChars) this.#strays.push(message)
  }

  #handOverStrays(cell: LiveCell): void {
    if (this.#strayChars === 0) return
    const cut = this.#strayChars > maxStrayChars ? ' There was too much to keep it all.' : ''
    cell.notice({
      kind: 'background_output',
      message: `The first output here came from a background thread, before this cell began.${cut}`,
    })
    for (const message of this.#strays.splice(0)) cell.receive(message)
    this.#strayChars = 0
  }
}
