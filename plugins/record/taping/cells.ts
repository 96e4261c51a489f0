import { statSync } from 'node:fs'
import { lstat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { type Cell, isFinished } from 'labhost/plugins/kernel/contract'
import { type Call, messageOf, type Notice, type Session } from '#sdk'
import { isExecutable, openAsRead } from '../inputs.ts'
import type { Context } from '../needs.ts'
import { searchStored } from '../secrets/verdicts.ts'
import { append, type InputCopy } from '../store.ts'
import { keepDrafts, TapeDraft } from './drafts.ts'

/** Any more wait for the export, so that a cell which reads a whole data set does not end late. */
const inputsCopied = 500
/** No package is installed in less. */
const quickCellMs = 200
/** File times come from a clock that lags by up to this much. */
const tickMs = 10

/** Keeps what a cell ran with, before a later one can change it: its input files, its folders and its packages. */
export class CellKeeper {
  readonly #context: Context
  readonly #lastOf: (session: Session) => {
    generation?: number | null
    setting?: string
    mounts?: Call['mounts']
    folders: Set<string>
  }

  constructor(context: Context) {
    this.#context = context
    this.#lastOf = context.sessionMemory('last', () => ({ folders: new Set<string>() }))
  }

  /** `execute` submits a cell, and may return before it has ended. */
  async around(call: Call, execute: () => Promise<unknown>): Promise<unknown> {
    const { needs, keepAlive } = this.#context
    const before = { at: Date.now(), uses: needs.provenance.reportCount() }
    const cell = (await execute()) as Cell
    if (call.frameId !== call.session.id) return cell
    if (!isFinished(cell.status)) {
      const release = keepAlive()
      if (needs.kernels.whenCellEnds(call, (ended) => this.#keep(call, ended, before).finally(release), cell.cell_id))
        return cell
      release()
    }
    const ended = isFinished(cell.status) ? cell : needs.kernels.cell(call.session.id, cell.cell_id)
    const notice = await this.#keep(call, ended ?? cell, before)
    return notice ? { ...cell, notices: [...cell.notices, notice] } : cell
  }

  async #keep(call: Call, cell: Cell, before: { at: number; uses: number }): Promise<Notice | undefined> {
    if (cell.generation === null) return undefined
    try {
      this.#keepSetting(call, cell.generation, before.at)
      if (this.#context.needs.provenance.reportCount() > before.uses)
        await this.#keepInputs(call, cell.cell_id, cell.generation)
      await this.#keepFolders(call.session, cell, before.at)
      await searchStored(this.#context, call.session)
      return undefined
    } catch (error) {
      return { kind: 'not_taped', message: `This cell's inputs could not be taped: ${messageOf(error)}` }
    }
  }

  #keepSetting(call: Call, generation: number, began: number): void {
    const { db, needs } = this.#context
    const last = this.#lastOf(call.session)
    const isSame = last.generation === generation && last.mounts === call.mounts
    if (isSame && Date.now() - began < quickCellMs) return
    const runtime = needs.kernels.runtime(call)
    if (!runtime) return
    const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true
    const mounts = call.mounts.map(({ path, given }) => ({ path, given, is_folder: isFolder(path) }))
    const setting = { python: runtime.version, packages: runtime.packages(), mounts }
    if (JSON.stringify(setting) !== last.setting) append(db, call.session, 'setting', setting)
    Object.assign(last, { generation, mounts: call.mounts, setting: JSON.stringify(setting) })
  }

  async #keepInputs(call: Call, cellId: string, generation: number): Promise<void> {
    const { db, needs, options, secrets } = this.#context
    const { session } = call
    const inputs = needs.provenance
      .reads(session.id, { frame_id: session.id, generation }, inputsCopied)
      .filter((read) => read.cell_id === cellId && !needs.provenance.isMadeByCells(read))
    if (!needs.files || inputs.length === 0) return
    const files = await needs.files.batch(call)
    const copies = new Map<TapeDraft, InputCopy>()
    let room = options.copyBytes
    for (const read of inputs.reverse()) {
      // The export names a file that could not be copied, with the reason.
      const file = await openAsRead(files, call, read).catch(() => undefined)
      if (!file || !read.stamp || file.stats.size > room) {
        await file?.handle.close()
        continue
      }
      const draft = new TapeDraft(session, (text) => secrets.mask(session, text), room)
      await draft.fill(file.handle.createReadStream()).catch(() => draft.blob.discard())
      const { sha256 } = draft
      if (sha256) copies.set(draft, { path: read.path, stamp: read.stamp, sha256, executable: isExecutable(file) })
      room -= draft.blob.digest().bytes
    }
    await keepDrafts(session, [...copies.keys()])
    db.transaction(() => {
      for (const copy of copies.values()) append(db, session, 'input', copy)
    })
  }

  /** A cell that saves into `results/` fails where there is none, and one that makes it fails where there is. */
  async #keepFolders(session: Session, { cell_id, files_written }: Cell, began: number): Promise<void> {
    const { folders } = this.#lastOf(session)
    for (const file of files_written) {
      for (
        let path = dirname(file);
        path !== '.' && !path.startsWith('..') && !folders.has(path);
        path = dirname(path)
      ) {
        folders.add(path)
        const stats = await lstat(join(session.workspace, path)).catch(() => undefined)
        if (stats && stats.birthtimeMs < began - tickMs) append(this.#context.db, session, 'folder', { cell_id, path })
      }
    }
  }
}
