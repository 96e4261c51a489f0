import { untilAborted } from '#lib/abort'
import { type Caller, HostError, messageOf, type Notice, type Outcome, type Session } from '#sdk'
import type { BridgeConnection } from './bridge.ts'
import { Cell, type CellContext, type Submission } from './cell.ts'
import { hostStopped } from './cell-store.ts'
import type { MessageBody } from './jupyter/wire.ts'
import type { Kernel, Owner } from './kernel.ts'
import type { Status } from './methods.ts'
import { Relay } from './notebook/relay.ts'
import { OthersCells } from './others-cells.ts'
import { BackgroundOutput, isOutput } from './outputs/background.ts'
import type { KernelPool } from './pool.ts'
import { type Memento, RemoteKernels } from './remote-kernels.ts'

/** Runs one frame's cells in the order in which they came, on a kernel that it replaces when it has to. */
export class CellQueue {
  readonly session: Session
  readonly relay: Relay
  kernel: Kernel | undefined
  readonly #context: CellContext
  readonly #pool: KernelPool
  readonly #remote: RemoteKernels | undefined
  /** The unfinished cells, oldest first. */
  readonly #cells = new Map<string, Cell>()
  readonly #ownConnections = new WeakSet<object>()
  readonly #background = new BackgroundOutput()
  readonly #othersCells = new OthersCells()
  readonly #closing = new AbortController()
  /** What has happened to the kernel since the last cell. */
  readonly #notices: Notice[] = []
  #queue: Promise<unknown> = Promise.resolve()
  #turns = 0
  #running: Cell | undefined
  #idleTimer?: NodeJS.Timeout
  #starting: Promise<Kernel> | undefined
  /** Gives the cell that the kernel of an earlier host was on. */
  #takingUp: Promise<Memento['cell']> | undefined
  #ending: Promise<unknown> = Promise.resolve()
  #releasePlugin: (() => void) | undefined
  /** That of the last kernel that started. */
  #executable: string | undefined
  #isKernelUsed = false

  constructor(context: CellContext, pool: KernelPool) {
    this.session = context.session
    this.relay = new Relay(context)
    this.#context = context
    this.#pool = pool
    this.#remote = context.session.remote && new RemoteKernels(context)
    if (!this.#remote || context.frame.frame_id !== context.session.id) {
      this.#takingUp = Promise.resolve(null)
      return
    }
    const left = context.store.leftRunning(context.frame)
    if (left) this.#enqueue(new Cell(context, { ...left, caller: this.#caller(), resumed: left }))
    else this.#takeTurn(() => this.#takeUp()).catch(() => {})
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
    await this.#takeUp()
    await this.#stopKernel('a restart was requested', this.#turns === 0)
    await this.#startedKernel()
  }

  /** Waits behind the queued cells, since the kernel does one thing at a time. */
  withKernel<Result>(signal: AbortSignal, work: (kernel: Kernel) => Promise<Result>): Promise<Result> {
    return this.#takeTurn(async () => {
      signal.throwIfAborted()
      const kernel = await this.#startedKernel()
      if (!(await kernel.readiness.check())) {
        throw new HostError('unavailable', 'The kernel is not answering. Try again, or call kernel.restart.')
      }
      const interrupt = (): void => kernel.interrupt()
      signal.addEventListener('abort', interrupt)
      return work(kernel).finally(() => signal.removeEventListener('abort', interrupt))
    })
  }

  whyQueued(): string {
    if (this.#remote?.progress) return this.#remote.progress
    const building = this.#starting && this.#context.language.building
    if (building) return `It waits while labhost builds ${building}. That happens once, and can take a few minutes.`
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
      state: this.kernel ? stateWithKernel : this.#starting ? 'starting' : 'stopped',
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
    if (this.#remote && this.#context.frame.frame_id === this.session.id) {
      for (const cell of this.#cells.values())
        if (cell === this.#running || cell.submission.resumed) cell.leaveRunning()
      this.kernel?.detach()
      this.kernel = undefined
      this.#releasePlugin?.()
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
    const isIdle = this.#turns === 0
    this.#closing.abort(new HostError('unavailable', `The kernel was not started, because ${reason}.`))
    await this.#starting?.catch(() => {})
    await this.#stopKernel(reason, isIdle)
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
    const stop = (): void => void this.#stopKernel(`it was stopped after ${idleSeconds} s with nothing to do`, true)
    this.#idleTimer = setTimeout(stop, idleSeconds * 1000)
  }

  async #run(cell: Cell): Promise<void> {
    const { host } = this.#context
    try {
      if (cell.hasEnded) return
      const left = cell.submission.resumed ? await this.#takeUp() : undefined
      if (cell.submission.resumed && left?.id !== cell.id) {
        cell.notice([hostStopped, ...this.#notices])
        return cell.end('lost')
      }
      const kernel = left && this.kernel ? this.kernel : await this.#kernelForWork()
      if (cell.hasEnded) return await kernel.confinement?.afterWork()
      this.#isKernelUsed = true
      cell.notice([...this.#notices.splice(0), ...kernel.notices.splice(0)])
      if (!left) cell.notice(this.#othersCells.begin(cell.submission.caller))
      this.#background.moveTo(cell)
      this.#running = cell
      const caller = { ...this.#caller(), generation: kernel.generation }
      host.deliverNotices(caller)
      const status = await cell.run(kernel, left?.msg_id).finally(() => kernel.confinement?.afterWork())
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

  /** A kernel from which all is hidden that has to be by now. Tell its confinement when the work has ended. */
  async #kernelForWork(): Promise<Kernel> {
    const kernel = await this.#startedKernel()
    const reason = await kernel.confinement?.beforeWork()
    if (reason === undefined && kernel === this.kernel) return kernel
    if (reason !== undefined) await this.#stopKernel(reason, true)
    const next = await this.#startedKernel()
    const failure = await next.confinement?.beforeWork()
    if (failure) throw new HostError('conflict', `The cell was not run: ${failure}. Try again.`)
    return next
  }

  async #startedKernel(): Promise<Kernel> {
    if (this.kernel) return this.kernel
    this.#starting ??= this.#startKernel().finally(() => {
      this.#starting = undefined
    })
    return this.#starting
  }

  async #startKernel(): Promise<Kernel> {
    const { frame, store, keepAlive } = this.#context
    await this.#takeUp()
    if (this.kernel) return this.kernel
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
      const [cell, unwanted] = [this.#cells.values().next().value, new AbortController()]
      void cell?.ended.catch(() => {}).then(() => unwanted.abort())
      return this.#remote.start(this.#caller(cell), signal, unwanted.signal)
    }
    // Others may share its build, so that is not cancelled.
    const runtime = await untilAborted(signal, this.#pool.runtime(session))
    return this.#pool.kernelFor(session, frame.frame_id, runtime, signal)
  }

  /** No other kernel starts before this has worked, since that would end the one that is there. */
  #takeUp(): Promise<Memento['cell']> {
    const resumed = [...this.#cells.values()].find(({ submission }) => submission.resumed)
    const takeUp = async (): Promise<Memento['cell']> => {
      const found = await this.#remote?.earlier(this.#closing.signal, resumed !== undefined)
      if (found && 'endedBecause' in found && this.#context.store.hasRunCells(this.#context.frame)) {
        this.#notices.push(variablesLost(found.endedBecause))
        this.#executable = ''
      }
      if (!found || 'endedBecause' in found) return null
      const { kernel, memento } = found
      kernel.adopt(this.#ownerOf(memento.generation), memento.generation)
      this.#executable = kernel.runtime.program.executable
      this.#onStart(kernel)
      this.#isKernelUsed = true
      this.#releasePlugin = this.#context.keepAlive()
      if (resumed && memento.cell?.id === resumed.id) return memento.cell
      // What it said in a cell that has been stored is no news.
      if (memento.cell) void kernel.client.follow(memento.cell.msg_id, () => {})
      kernel.process.detachable?.replay()
      if (!(await kernel.readiness.check()) && kernel.endedBecause) await this.#ending
      return null
    }
    this.#takingUp ??= takeUp().catch((error) => {
      this.#takingUp = undefined
      throw error
    })
    return this.#takingUp
  }

  #ownerOf(generation: number): Owner {
    return {
      caller: () => this.#caller(),
      onCall: (method, input, connection) => this.#callFromCell(method, input, connection, generation),
      onBackground: (message) => this.#onBackground(message),
      onDeath: (reason) => this.#onDeath(reason),
    }
  }

  #onStart(kernel: Kernel): void {
    const { session, frame, store, host, languageId } = this.#context
    const { generation, runtime } = kernel
    const { executable } = runtime.program
    if (this.#executable === undefined && store.hasRunCells(frame)) {
      this.#notices.push(variablesLost('the session was resumed in a new host process'))
    }
    if (executable !== this.#executable) this.#notices.push(...kernel.introduction)
    this.#executable = executable
    this.#isKernelUsed = false
    this.kernel = kernel
    kernel.client.subscribe((message, channel) => void (channel === 'iopub' && this.relay.receive(message)))
    host.emit(session, 'kernel_started', { frame_id: frame.frame_id, generation, [languageId]: executable })
  }

  async #stopKernel(reason: string, isIdle: boolean): Promise<void> {
    this.#loseKernel(reason, (kernel) => kernel.stop(reason, isIdle))
    await this.#ending
  }

  #onDeath(reason: string): void {
    const { signal } = this.#closing
    if (!this.kernel) return
    this.#loseKernel(reason, (kernel) => kernel.kill(reason))
    // One that dies unused might do so for ever, so it waits until a cell wants it.
    if (!this.#isKernelUsed || signal.aborted || this.#remote) return
    this.#startedKernel().catch((error) => {
      if (!signal.aborted) this.#context.log(`Could not replace a kernel: ${messageOf(error)}`)
    })
  }

  #loseKernel(reason: string, end: (kernel: Kernel) => Promise<void>): void {
    const { session, frame, host, log } = this.#context
    const { kernel } = this
    if (!kernel) return
    const loss = variablesLost(reason)
    host.emit(session, 'kernel_lost', {
      frame_id: frame.frame_id,
      generation: kernel.generation,
      message: this.#closing.signal.aborted ? `The kernel ended: ${reason}.` : loss.message,
    })
    if (this.#isKernelUsed) this.#notices.push(loss)
    this.kernel = undefined
    this.#releasePlugin?.()
    this.#ending = end(kernel).then(() => {
      // These are of files that it left as it ended. With no cell to come, the operator is told.
      for (const notice of kernel.notices.splice(0).filter(({ kind }) => kind === 'file_held')) {
        if (this.#closing.signal.aborted) log(notice.message)
        else this.#notices.push(notice)
      }
    })
  }
}

function variablesLost(reason: string): Notice {
  return {
    kind: 'kernel_restarted',
    message: `Kernel restarted, variables lost: ${reason}. Bring them back with host.kernel.restore(), or run the earlier cells again.`,
  }
}
