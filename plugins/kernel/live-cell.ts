import { isAbsolute } from 'node:path'
import { newId } from '#lib/ids'
import { type HostAccess, HostError, messageOf, type Notice, type Secrets, type Session, type Settings, z } from '#sdk'
import type { CellStore, Place } from './cell-store.ts'
import { type Cell, type CellStatus, isFinished, type OutputChange } from './contract.ts'
import { failedCommandNotices } from './failed-commands.ts'
import { readFileReport } from './file-uses.ts'
import type { Message } from './jupyter/wire.ts'
import type { Options } from './options.ts'
import { ChangeBatch } from './outputs/change-batch.ts'
import { OutputCollector } from './outputs/collector.ts'
import { Masking } from './outputs/masking.ts'
import { Notices } from './outputs/notices.ts'
import { Spill } from './outputs/spill.ts'
import { scriptNotice } from './script.ts'

export interface CellContext {
  session: Session
  place: Place
  store: CellStore
  options: Options
  settings: Settings
  host: HostAccess
  secrets: Secrets
  log(message: string): void
}

const publishMs = 50
/** How much of a running cell's output a crash of the host can lose. */
const saveMs = 2000
const maxFilesListed = 1000

/** A cell from when it is queued until it ends. It keeps the store and the session's events current. */
export class LiveCell {
  readonly id = newId('cell')
  readonly code: string
  /** Resolves when the cell has ended and is stored. It rejects if the cell could not start. */
  readonly ended: Promise<void>
  status: CellStatus = 'queued'
  generation: number | null = null
  /** The kernel has begun on the code, so an interrupt will reach it. */
  begun = false
  readonly endListeners: ((cell: Cell) => Promise<Notice | undefined>)[] = []

  readonly #context: CellContext
  readonly #collector: OutputCollector
  readonly #masking: Masking
  readonly #batch = new ChangeBatch()
  readonly #spill: Spill
  readonly #notices = new Notices()
  #executionCount: number | null = null
  readonly #filesWritten = new Set<string>()
  #publishTimer?: NodeJS.Timeout
  #saveTimer?: NodeJS.Timeout
  #settle: (error?: unknown) => void = () => {}

  constructor(context: CellContext, code: string) {
    this.code = code
    this.#context = context
    this.#spill = new Spill(context, this.id, context.options.maxSpillBytes)
    this.#collector = new OutputCollector(context.options, this.#spill, (change) => this.#changed(change))
    this.#masking = new Masking(context.secrets, context.session, (message) => this.#collector.add(message))
    this.ended = new Promise((resolve, reject) => {
      this.#settle = (error) => (error ? reject(error) : resolve())
    })
    // Nobody need be waiting: the stored cell says what happened.
    this.ended.catch(() => {})
  }

  snapshot(): Cell {
    return {
      cell_id: this.id,
      status: this.status,
      execution_count: this.#executionCount,
      generation: this.generation,
      // Masked again, for a secret that was printed before the host learnt of it.
      outputs: this.#masked(this.#collector.outputs()),
      truncated: this.#collector.truncated,
      notices: this.#masked([...this.#notices.listed, ...this.#closingNotices()]),
      files_written: this.#masked([...this.#filesWritten].sort()),
    }
  }

  receive(message: Message): void {
    if (message.type === 'execute_input') {
      this.begun = true
      this.#executionCount = z.number().nullable().catch(null).parse(message.content.execution_count)
    } else if (message.type === 'labhost_files') {
      this.#inBackground(() => this.recordFileUses(message.content))
    } else if (message.type === 'labhost_commands') {
      this.#inBackground(() => {
        for (const notice of failedCommandNotices(message.content, (text) => this.#masked(text))) this.notice(notice)
      })
    } else if (message.type === 'labhost_script') {
      this.#inBackground(() => this.notice(scriptNotice(message.content)))
    } else {
      this.#masking.add(message)
    }
  }

  recordFileUses(report: unknown): void {
    const { store, place, session, host } = this.#context
    const { uses, gap } = readFileReport(report, session, host.mounts(session))
    if (gap) this.notice(gap)
    for (const { access, path } of uses) {
      if (access !== 'write' || isAbsolute(path) || this.#filesWritten.has(path)) continue
      if (this.#filesWritten.size < maxFilesListed) this.#filesWritten.add(path)
      else
        this.notice({
          kind: 'files_incomplete',
          message: `files_written lists only the first ${maxFilesListed} files.`,
        })
    }
    const cell = { ...place, generation: this.generation ?? 0, cell_id: this.id }
    store.eventually(() => store.files.add(cell, this.#masked(uses)))
  }

  notice(notice: Notice): void {
    // A notice follows the output that it is about.
    this.#inBackground(() => this.#publish())
    if (this.#notices.add(notice)) this.#emit('cell_notice', notice)
  }

  /** A library that aborts says why, and the kernel dies before it can pass that on. */
  noticeLastOutput(log: string): void {
    const message = `The last that the kernel's process wrote:\n${this.#masked(log).slice(-1000)}`
    this.notice({ kind: 'last_output', message })
  }

  moveTo(status: CellStatus): void {
    this.#publish()
    this.status = status
    this.#context.store.together(() => this.#saveStatus())
  }

  /** Spilled output can be gigabytes, and `end` would block the host while it synced them. */
  flushOutput(): Promise<void> {
    return this.#spill.flush()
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
    if (isFinished(this.status)) return
    const { store, place } = this.#context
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
        store.rememberDisplays(place, this.id, this.#collector.displayPositions())
      })
      this.#settle(failure ?? (isStored ? undefined : notStoredYet(this.id, status)))
    } catch (error) {
      this.#settle(new Error(`Cell ${this.id} ended as "${status}", but could not be stored: ${messageOf(error)}`))
    }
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
    const { store, place } = this.#context
    if (changes.length > 0) this.#emit('cell_output', { changes })
    for (const change of changes) {
      if (change.change === 'update')
        store.updateDisplay(place, change.display_id, { data: change.data, metadata: change.metadata })
    }
  }

  #save(): void {
    clearTimeout(this.#saveTimer)
    this.#saveTimer = undefined
    this.#context.store.save(this.#context.place, this.snapshot(), this.#masked(this.code))
  }

  #masked<Value>(value: Value): Value {
    return this.#context.secrets.mask(this.#context.session, value)
  }

  #emit(type: string, data: object): void {
    const { host, session, place } = this.#context
    host.emit(session, type, { cell_id: this.id, frame_id: place.frame_id, ...data })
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
