import { Countdown } from '#lib/countdown'
import { newId } from '#lib/ids'
import { type Caller, HostError, messageOf, type Notice, type Session } from '#sdk'
import type { CellStore, FrameKey } from './cell-store.ts'
import { type Cell as CellResult, type CellStatus, isFinished, type OutputChange } from './contract.ts'
import { failedCommandNotices } from './failed-commands.ts'
import type { MessageBody } from './jupyter/wire.ts'
import type { Kernel, KernelContext } from './kernel.ts'
import { prefixOf } from './language.ts'
import type { NotebookRequest } from './notebook/messages.ts'
import { ranBy } from './others-cells.ts'
import { ChangeBatch } from './outputs/change-batch.ts'
import { OutputCollector } from './outputs/collector.ts'
import { Masking } from './outputs/masking.ts'
import { Notices } from './outputs/notices.ts'
import { Spill } from './outputs/spill.ts'
import type { Memento } from './remote-kernels.ts'
import { scriptNotice } from './script.ts'

export interface CellContext extends KernelContext {
  session: Session
  frame: FrameKey
  store: CellStore
}

export interface Submission {
  code: string
  caller: Caller
  language?: string
  timeout?: number
  request?: NotebookRequest
  /** For a cell that an earlier host began. */
  resumed?: Pick<CellResult, 'cell_id' | 'ran_by' | 'notices'>
}

const publishMs = 50
/** How much of a running cell's output a crash of the host can lose. */
const saveMs = 2000
/** Time to hear that a resumed cell has already ended. */
const catchUpSeconds = 5
const maxFilesListed = 1000
const tooManyFiles = {
  kind: 'files_incomplete',
  message: `files_written lists only the first ${maxFilesListed} files.`,
}

/** A cell from when it is queued until it ends. It keeps the store and the session's events current. */
export class Cell {
  readonly id: string
  readonly submission: Submission
  /** Those that it bound, changed or deleted. */
  readonly variables = new Set<string>()
  /** What the kernel replied, for a notebook. */
  reply?: Record<string, unknown>
  /** Resolves when the cell has ended and is stored. It rejects if the cell could not start. */
  readonly ended: Promise<void>
  status: CellStatus = 'queued'
  readonly endListeners: ((cell: CellResult) => Promise<Notice | undefined>)[] = []

  readonly #context: CellContext
  /** As the kernel gets it. */
  readonly #code: string
  readonly #collector: OutputCollector
  readonly #masking: Masking
  readonly #batch = new ChangeBatch()
  readonly #spill: Spill
  readonly #notices = new Notices()
  #executionCount: number | null = null
  #generation: number | null = null
  /** Set while the kernel has the code. */
  #kernel?: Kernel
  /** The kernel has begun on the code, so an interrupt will reach it. */
  #hasBegun = false
  #isStored = false
  #stoppedAs?: 'timeout' | 'interrupted'
  #deadline?: Countdown
  #graceTimer?: NodeJS.Timeout
  #approvalsAwaited = 0
  readonly #filesWritten = new Set<string>()
  #publishTimer?: NodeJS.Timeout
  #saveTimer?: NodeJS.Timeout
  #settle: (error?: unknown) => void = () => {}

  constructor(context: CellContext, submission: Submission) {
    this.id = submission.resumed?.cell_id ?? newId('cell')
    this.submission = submission
    this.#code = prefixOf(context, submission.language) + submission.code
    this.#context = context
    this.#spill = new Spill(context, this.id, context.options.maxSpillBytes)
    this.#collector = new OutputCollector(context.options, this.#spill, (change) => this.#changed(change))
    this.#masking = new Masking(context.secrets, context.session, (message) => this.#collector.add(message))
    this.ended = new Promise((resolve, reject) => {
      this.#settle = (error) => (error ? reject(error) : resolve())
    })
    // Nobody need be waiting: the stored cell says what happened.
    this.ended.catch(() => {})
    if (!submission.resumed) return
    this.status = 'running'
    this.#isStored = true
    for (const notice of submission.resumed.notices) this.#notices.add(notice)
    // Its output is about to come again, from the start.
    this.#batch.add({ change: 'clear' })
  }

  get hasEnded(): boolean {
    return isFinished(this.status)
  }

  /** Has the kernel run the code, and returns the status for the cell to end with. `left` is how an earlier host sent it. */
  async run(kernel: Kernel, left?: Memento['cell']): Promise<CellStatus> {
    const { request = { msg_id: this.id, store_history: true, allow_stdin: false } } = this.submission
    const { timeout } = left ?? this.submission
    this.#generation = kernel.generation
    // Stored before it is sent, so that a cell that may have run is never missing from the record.
    this.moveTo('running')
    this.#kernel = kernel
    // Nobody knows how long a resumed cell has waited for a person or a host, so its time begins again.
    if (timeout) this.#deadline = new Countdown(timeout + (left ? catchUpSeconds : 0), () => this.stop('timeout'))
    const logBefore = kernel.process.log()
    let showedError = false
    const onMessage = (message: MessageBody): void => {
      showedError ||= message.type === 'error'
      this.receive(message)
      if (message.type === 'execute_input' && this.#stoppedAs) this.#interrupt(kernel)
    }
    if (!left) kernel.remember({ id: this.id, msg_id: request.msg_id, timeout })
    const replied = left
      ? kernel.client.follow(left.msg_id, onMessage)
      : kernel.client.execute(this.#code, false, onMessage, request)
    if (left) kernel.process.detachable?.replay()
    const reply = await replied
    this.reply = reply?.content
    this.#deadline?.cancel()
    clearTimeout(this.#graceTimer)
    this.#kernel = undefined

    // Help comes in a payload for a pager, which a caller would otherwise never see.
    for (const item of Array.isArray(reply?.content.payload) ? reply.content.payload : []) {
      if (item?.source === 'page') this.receive({ type: 'display_data', content: { data: item.data } })
    }
    // Spilled output can be gigabytes, and `end` would block the host while it synced them.
    await this.#spill.flush()
    if (reply === null && kernel.endedBecause) {
      // A library that aborts says why, and the kernel dies before it can pass that on.
      const log = kernel.process.log()
      const message = `The last that the kernel's process wrote:\n${this.#masked(log).slice(-1000)}`
      if (log !== logBefore) this.notice({ kind: 'last_output', message })
      return 'kernel_restarted'
    }
    if (reply === null && left && !this.#stoppedAs) return 'lost'
    if (this.#stoppedAs === 'timeout') {
      this.notice({ kind: 'timeout', message: `The cell was interrupted after ${timeout} s. Variables are kept.` })
    }
    if (this.#stoppedAs || reply?.content.status !== 'ok') return this.#stoppedAs ?? 'error'
    if (!showedError || this.#context.language.showsOldError?.test(this.#code)) return 'ok'
    this.notice({ kind: 'error_shown', message: 'The code ran to its end, but it showed an exception, so it failed.' })
    return 'error'
  }

  stop(as: 'timeout' | 'interrupted'): void {
    const kernel = this.#kernel
    if (!kernel) return
    this.#stoppedAs ??= as
    // The kernel ignores an interrupt that comes before it has begun on the code.
    if (this.#hasBegun) this.#interrupt(kernel)
    const seconds = this.#context.options.interruptGraceSeconds
    const why = `a cell ${as === 'timeout' ? 'timed out' : 'was interrupted'} and did not stop within ${seconds} s`
    this.#graceTimer ??= setTimeout(() => void kernel.kill(why), seconds * 1000)
  }

  /** One of the cell's calls waits for a person, until the returned function runs. */
  awaitApproval(): () => void {
    const resume = this.#deadline?.pause()
    if (this.#approvalsAwaited++ === 0 && !this.hasEnded) this.moveTo('awaiting_approval')
    return () => {
      resume?.()
      if (--this.#approvalsAwaited === 0 && !this.hasEnded) this.moveTo(this.#generation ? 'running' : 'queued')
    }
  }

  snapshot(): CellResult {
    return {
      cell_id: this.id,
      status: this.status,
      execution_count: this.#executionCount,
      generation: this.#generation,
      // Masked again, for a secret that was printed before the host learnt of it.
      outputs: this.#masked(this.#collector.outputs()),
      truncated: this.#collector.truncated,
      notices: this.#masked([...this.#notices.listed, ...this.#closingNotices()]),
      files_written: this.#masked([...this.#filesWritten].sort()),
      language: this.submission.language || this.#context.languageId,
      ran_by: this.submission.resumed?.ran_by ?? ranBy(this.submission.caller),
    }
  }

  receive(message: MessageBody): void {
    if (message.type === 'execute_input') {
      this.#hasBegun = true
      const count = message.content.execution_count
      this.#executionCount = Number.isSafeInteger(count) ? Number(count) : null
      // A call comes by another channel, and so may have had the cell stored without its number.
      if (this.status === 'awaiting_approval') this.#inBackground(() => this.moveTo(this.status))
    } else if (message.type === 'labhost_files') {
      this.#inBackground(() => this.receiveReport(message.content))
    } else if (message.type === 'labhost_commands') {
      this.#inBackground(() => this.notice(failedCommandNotices(message.content, (text) => this.#masked(text))))
    } else if (message.type === 'labhost_script') {
      this.#inBackground(() => this.notice(scriptNotice(message.content)))
    } else {
      this.#masking.add(message)
    }
  }

  receiveReport(report: unknown): void {
    const { session, frame, needs } = this.#context
    const cell = { session, frame_id: frame.frame_id, generation: this.#generation ?? 0, cell_id: this.id }
    const isResumed = this.submission.resumed !== undefined
    const { changes, notices, variables } = needs.observer.onReport({ ...cell, isResumed }, report)
    for (const name of variables) this.variables.add(name)
    this.notice(notices)
    for (const { path, exists } of changes) {
      if (!exists) this.#filesWritten.delete(path)
      else if (this.#filesWritten.size < maxFilesListed) this.#filesWritten.add(path)
      else if (!this.#filesWritten.has(path)) this.notice(tooManyFiles)
    }
  }

  notice(given: Notice | readonly Notice[]): void {
    for (const notice of [given].flat()) {
      // A notice follows the output that it is about.
      this.#inBackground(() => this.#publish())
      if (this.#notices.add(notice)) this.#emit('cell_notice', notice)
    }
  }

  /** A cell that starts at once is first stored as it does, which saves a commit. Nobody may learn of it sooner. */
  ensureStored(): void {
    if (!this.#isStored && !this.hasEnded) this.moveTo(this.status)
  }

  moveTo(status: CellStatus): void {
    this.#publish()
    this.status = status
    this.#context.store.together(() => this.#saveStatus())
    this.#isStored = true
  }

  async tellEndListeners(): Promise<void> {
    for (const listener of this.endListeners) {
      const notice = await listener(this.snapshot()).catch((error) => ({
        kind: 'check_failed',
        message: messageOf(error),
      }))
      if (notice) this.notice(notice)
    }
  }

  end(status: CellStatus, failure?: unknown): void {
    if (this.hasEnded) return
    const { store, frame } = this.#context
    this.status = status
    try {
      this.#masking.flush()
      this.#spill.sync()
      for (const output of this.#collector.ending()) this.#batch.add({ change: 'add', output })
      const changes = this.#takeChanges()
      clearTimeout(this.#saveTimer)
      const isStored = store.eventually(() => {
        this.#publish(changes)
        for (const notice of this.#closingNotices()) this.#emit('cell_notice', notice)
        this.#saveStatus()
        for (const shown of this.#collector.displayPositions())
          store.rememberDisplay({ frame_id: frame.frame_id, cell_id: this.id, ...shown })
      })
      this.#settle(failure ?? (isStored ? undefined : notStoredYet(this.id, status)))
    } catch (error) {
      this.#settle(new Error(`Cell ${this.id} ended as "${status}", but could not be stored: ${messageOf(error)}`))
    }
  }

  /** The host is stopping, and the kernel goes on with it. Nothing more is stored. */
  leaveRunning(): void {
    this.#inBackground(() => this.#save())
    clearTimeout(this.#publishTimer)
    this.#deadline?.cancel()
    this.status = 'lost'
    const message = `The host stopped. Cell ${this.id} runs on there: read it with kernel.result once a host is back.`
    this.#settle(new HostError('unavailable', message))
  }

  #interrupt(kernel: Kernel): void {
    kernel.interrupt()
    // Later, so that the main thread meets the interrupt before a cancelled call's error.
    setTimeout(() => void (this.hasEnded || kernel.bridge.cancelCalls()), 200).unref()
  }

  /** Those that are final only when the cell ends. */
  #closingNotices(): Notice[] {
    return [...this.#collector.notices(this.id), ...this.#notices.summary()]
  }

  #saveStatus(): void {
    this.#save()
    this.#emit('cell_status', { status: this.status, execution_count: this.#executionCount })
  }

  #changed(change: OutputChange): void {
    this.#batch.add(change)
    this.#publishTimer ??= setTimeout(() => this.#inBackground(() => this.#publish()), publishMs)
    this.#saveTimer ??= setTimeout(() => this.#inBackground(() => this.#save()), saveMs)
  }

  #takeChanges(): OutputChange[] {
    clearTimeout(this.#publishTimer)
    this.#publishTimer = undefined
    return this.#batch.take()
  }

  #publish(changes: OutputChange[] = this.#takeChanges()): void {
    const { store, frame } = this.#context
    if (changes.length > 0) this.#emit('cell_output', { changes })
    for (const change of changes) {
      if (change.change === 'update')
        store.updateDisplay(frame, change.display_id, { data: change.data, metadata: change.metadata })
    }
  }

  #save(): void {
    clearTimeout(this.#saveTimer)
    this.#saveTimer = undefined
    this.#context.store.save(this.#context.frame, this.snapshot(), this.#masked(this.submission.code))
  }

  #masked<Value>(value: Value): Value {
    return this.#context.secrets.mask(this.#context.session, value)
  }

  #emit(type: string, data: object): void {
    const { host, session, frame } = this.#context
    host.emit(session, type, { cell_id: this.id, frame_id: frame.frame_id, ...data })
  }

  #inBackground(work: () => void): void {
    try {
      work()
    } catch (error) {
      this.#context.log(`Could not store the progress of ${this.id}: ${messageOf(error)}`)
    }
  }
}

function notStoredYet(id: string, status: CellStatus): HostError {
  return new HostError(
    'unavailable',
    `Cell ${id} ended as "${status}", but is not stored yet: the data folder's disk is full, or its store is locked. ` +
      'Do not run it again. Free some space, and then read it with kernel.result.',
  )
}
