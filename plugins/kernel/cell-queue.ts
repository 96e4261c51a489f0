import { type Caller, HostError, messageOf, type Outcome, type Session } from '#sdk'
import type { BridgeConnection } from './bridge.ts'
import { Cell, type CellContext, type Submission } from './cell.ts'
import { hostStopped } from './cell-store.ts'
import { FrameKernel, variablesLost } from './frame-kernel.ts'
import type { MessageBody } from './jupyter/wire.ts'
import type { Kernel } from './kernel.ts'
import type { Status } from './methods.ts'
import { Relay } from './notebook/relay.ts'
import { OthersCells } from './others-cells.ts'
import { BackgroundOutput, isOutput } from './outputs/background.ts'
import type { KernelPool } from './pool.ts'

/** Runs one frame's cells in the order in which they came. */
export class CellQueue {
  readonly session: Session
  readonly relay: Relay
  readonly #context: CellContext
  readonly #kernel: FrameKernel
  /** The unfinished cells, oldest first. */
  readonly #cells = new Map<string, Cell>()
  readonly #ownConnections = new WeakSet<object>()
  readonly #background = new BackgroundOutput()
  readonly #othersCells = new OthersCells()
  #queue: Promise<unknown> = Promise.resolve()
  #turns = 0
  #running: Cell | undefined
  #idleTimer?: NodeJS.Timeout

  constructor(context: CellContext, pool: KernelPool) {
    this.session = context.session
    this.relay = new Relay(context)
    this.#context = context
    this.#kernel = new FrameKernel(context, pool, {
      cells: () => [...this.#cells.values()],
      caller: (cell) => this.#caller(cell),
      owner: (generation) => ({
        caller: () => this.#caller(),
        onCall: (method, input, connection) => this.#callFromCell(method, input, connection, generation),
        onBackground: (message) => this.#onBackground(message),
      }),
      onStart: ({ client }) =>
        client.subscribe((message, channel) => void (channel === 'iopub' && this.relay.receive(message))),
    })
    if (!this.#kernel.outlivesHost) return
    const left = context.store.leftRunning(context.frame)
    if (left) this.#enqueue(new Cell(context, { ...left, caller: this.#caller(), resumed: left }))
    else this.#takeTurn(() => this.#kernel.takeUp()).catch(() => {})
  }

  get kernel(): Kernel | undefined {
    return this.#kernel.current
  }

  /** The connection of a caller that is this very kernel, which cannot wait for its own queue. */
  ownConnection({ via }: Caller): BridgeConnection | undefined {
    return via && this.#ownConnections.has(via) ? (via as BridgeConnection) : undefined
  }

  unfinished(cellId: string): Cell | undefined {
    return this.#cells.get(cellId)
  }

  submit(submission: Submission): Cell {
    const { maxQueuedCells } = this.#context.options
    if (this.#cells.size >= maxQueuedCells) {
      throw new HostError(
        'rate_limited',
        `${maxQueuedCells} cells are already waiting in this session. Let some finish first.`,
      )
    }
    const cell = new Cell(this.#context, submission)
    // The record has cells in the order in which they were first stored.
    if (this.#turns > 0 || !this.kernel) for (const each of [...this.#cells.values(), cell]) each.ensureStored()
    return this.#enqueue(cell)
  }

  /** Returns the id of the cell that it stops. */
  interrupt(cellId: string | undefined): string | null {
    const cell = cellId ? this.#cells.get(cellId) : this.#cells.values().next().value
    if (!cell) return null
    if (cell.submission.resumed && cell !== this.#running)
      throw new HostError('unavailable', `labhost has yet to reach the kernel that runs ${cell.id}. Try again.`)
    if (cell === this.#running) {
      cell.stop('interrupted')
      this.kernel?.confinement?.onInterrupt()
    } else {
      this.#cells.delete(cell.id)
      cell.end('interrupted')
    }
    return cell.id
  }

  async restart(): Promise<void> {
    await this.#kernel.takeUp()
    await this.#kernel.stop('a restart was requested', this.#turns === 0)
    await this.#kernel.started()
  }

  /** Waits behind the queued cells, since the kernel does one thing at a time. */
  withKernel<Result>(signal: AbortSignal, work: (kernel: Kernel) => Promise<Result>): Promise<Result> {
    return this.#takeTurn(async () => {
      signal.throwIfAborted()
      const kernel = await this.#kernel.started()
      if (!(await kernel.readiness.check())) {
        throw new HostError('unavailable', 'The kernel is not answering. Try again, or call kernel.restart.')
      }
      const interrupt = (): void => kernel.interrupt()
      signal.addEventListener('abort', interrupt)
      return work(kernel).finally(() => signal.removeEventListener('abort', interrupt))
    })
  }

  whyQueued(): string {
    if (this.#kernel.delay) return this.#kernel.delay
    const running = this.#running?.id
    if (running) return `It waits for an earlier cell, ${running}, which may itself be awaiting approval.`
    return 'It waits for the kernel to start.'
  }

  async status(): Promise<Status> {
    const ready = (await this.kernel?.readiness.check()) ?? false
    for (const cell of this.#cells.values()) cell.ensureStored()
    const running = this.#running?.id ?? null
    const stateWithKernel = running ? 'busy' : 'idle'
    return {
      state: this.kernel ? stateWithKernel : this.#kernel.isStarting ? 'starting' : 'stopped',
      ready,
      generation: this.kernel?.generation ?? null,
      python: null,
      [this.#context.languageId]: this.kernel?.runtime.program.executable ?? null,
      running_cell: running,
      queued_cells: [...this.#cells.keys()].filter((id) => id !== running),
    }
  }

  /** For a host that stops. A session's own kernel on a target goes on, with its cell. */
  leave(): Promise<void> {
    if (this.#kernel.outlivesHost) {
      for (const cell of this.#cells.values())
        if (cell === this.#running || cell.submission.resumed) cell.leaveRunning()
      this.#kernel.detach()
    }
    return this.close('the host stopped', 'lost')
  }

  async close(reason: string, status: 'lost' | 'interrupted'): Promise<void> {
    for (const cell of [...this.#cells.values()].filter(({ hasEnded }) => !hasEnded)) {
      cell.notice(
        status === 'lost' ? hostStopped : { kind: 'kernel_closed', message: `The kernel was closed: ${reason}.` },
      )
      cell.end(status)
    }
    await this.#kernel.close(reason, this.#turns === 0)
    await this.#queue
    clearTimeout(this.#idleTimer)
  }

  #enqueue(cell: Cell): Cell {
    this.#cells.set(cell.id, cell)
    this.relay.followCell(cell)
    void this.#takeTurn(() => this.#run(cell))
    return cell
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
    const stop = (): void => void this.#kernel.stop(`it was stopped after ${idleSeconds} s with nothing to do`, true)
    this.#idleTimer = setTimeout(stop, idleSeconds * 1000)
  }

  async #run(cell: Cell): Promise<void> {
    const { host } = this.#context
    try {
      if (cell.hasEnded) return
      const left = cell.submission.resumed ? await this.#kernel.takeUp() : undefined
      if (cell.submission.resumed && left?.id !== cell.id) {
        cell.notice([hostStopped, ...this.#kernel.notices])
        return cell.end('lost')
      }
      const kernel = left && this.kernel ? this.kernel : await this.#kernel.forWork()
      if (cell.hasEnded) return await kernel.confinement?.afterWork()
      this.#kernel.isUsed = true
      cell.notice([...this.#kernel.notices.splice(0), ...kernel.notices.splice(0)])
      if (!left) cell.notice(this.#othersCells.begin(cell.submission.caller))
      this.#background.moveTo(cell)
      this.#running = cell
      const caller = { ...this.#caller(), generation: kernel.generation }
      host.deliverNotices(caller)
      const status = await cell.run(kernel, left).finally(() => kernel.confinement?.afterWork())
      this.#othersCells.end(cell.variables)
      if (!cell.hasEnded) host.deliverNotices(caller)
      cell.notice(kernel.notices.splice(0))
      if (status === 'kernel_restarted' && !cell.hasEnded) cell.notice(variablesLost(kernel.endedBecause ?? 'it ended'))
      cell.notice(kernel.confinement?.afterCell(cell.snapshot().outputs) ?? [])
      await cell.tellEndListeners()
      cell.end(status)
      kernel.remember(null)
    } catch (error) {
      if (cell.hasEnded) return
      cell.notice({ kind: 'not_run', message: messageOf(error) })
      cell.end('error', error)
    } finally {
      this.#running = undefined
      this.#cells.delete(cell.id)
    }
  }

  #caller(cell: Cell | undefined = this.#running): Caller {
    const { session, frame } = this.#context
    return {
      session,
      frameId: frame.frame_id,
      surface: 'cell',
      terms: cell?.submission.caller.terms,
      actionId: cell?.id,
      onNotice: (notice) => cell?.notice(notice),
      onWait: cell && (() => cell.awaitApproval()),
    }
  }

  async #callFromCell(
    method: string,
    input: unknown,
    connection: BridgeConnection,
    generation: number,
  ): Promise<Outcome & { observed: unknown }> {
    this.#ownConnections.add(connection)
    // Spreading these would add a tenth to a trivial call.
    const caller = Object.assign(this.#caller(), { generation, via: connection, signal: connection.signal })
    const outcome = await this.#context.host.dispatch(caller, method, input)
    return Object.assign(outcome, { observed: this.#context.needs.observer.afterCall(caller) })
  }

  #onBackground(message: MessageBody): void {
    if (!isOutput(message)) return
    if (this.#running) this.#running.receive(message)
    else this.#background.add(message)
  }
}
