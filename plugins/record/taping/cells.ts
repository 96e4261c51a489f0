import { statSync } from 'node:fs'
import { lstat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { atUsedPath, type OpenFile, type WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Cell, isFinished } from 'labhost/plugins/kernel/contract'
import { fileStamp } from 'labhost/plugins/provenance/contract'
import pLimit from 'p-limit'
import { type Call, messageOf, type Notice, type Session } from '#sdk'
import { checksumOf, isExecutable, openAsRead } from '../inputs.ts'
import type { Context } from '../needs.ts'
import { searchStored } from '../secrets/verdicts.ts'
import { append, type InputCopy } from '../store.ts'
import { keepDrafts, TapeDraft } from './drafts.ts'

/** Any more wait for the export, so that a cell which reads a whole data set does not end late. */
const inputsCopied = 500
/** File times come from a clock that lags by up to this much. */
const tickMs = 10

type FileState = { path: string; stamp: string | null }
type Source = [FileState, open: () => Promise<OpenFile>]

const keyOf = ({ path, stamp }: FileState): string => `${stamp} ${path}`

/** Keeps what a cell ran with, before a later one can change it: its files, its folders and its packages. */
export class CellKeeper {
  readonly #context: Context
  readonly #lastOf: (session: Session) => {
    kernel?: string
    setting?: string
    mounts?: Call['mounts']
    folders: Set<string>
    /** The stamp and path of each input that the tape has. */
    copied: Set<string>
    overwritten?: { cell: string; bytes: number }
  }

  constructor(context: Context) {
    this.#context = context
    this.#lastOf = context.sessionMemory('last', () => ({ folders: new Set<string>(), copied: new Set<string>() }))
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

  /** The call that would destroy the file waits meanwhile. */
  async keepBeforeOverwrite(call: Call, files: WorkspaceFiles, given: string): Promise<{ is_kept: boolean }> {
    const last = this.#lastOf(call.session)
    const used = last.overwritten?.cell === call.actionId ? last.overwritten.bytes : 0
    const file = await files.open(call, given, { isInput: false })
    const read = { path: file.path, stamp: fileStamp(await file.handle.stat({ bigint: true })) }
    const bytes = await this.#copy(
      call.session,
      [[read, async () => file]],
      this.#context.options.overwrittenBytes - used,
    )
    await file.handle.close()
    last.overwritten = { cell: call.actionId, bytes: used + bytes }
    return { is_kept: last.copied.has(keyOf(read)) }
  }

  async #keep(call: Call, cell: Cell, before: { at: number; uses: number }): Promise<Notice | undefined> {
    if (cell.generation === null) return undefined
    try {
      this.#keepSetting(call, cell.generation)
      if (this.#context.needs.provenance.reportCount() > before.uses)
        await this.#keepInputs(call, cell.cell_id, cell.generation)
      await this.#hashWritten(call, cell)
      await this.#keepFolders(call.session, cell, before.at)
      await searchStored(this.#context, call.session)
      return undefined
    } catch (error) {
      return { kind: 'not_taped', message: `This cell's inputs could not be taped: ${messageOf(error)}` }
    }
  }

  #keepSetting(call: Call, generation: number): void {
    const { db, needs } = this.#context
    const last = this.#lastOf(call.session)
    const runtime =
      needs.kernels.generation(call.session.id, call.frameId) === generation && needs.kernels.runtime(call)
    const kernel = runtime && `${generation} ${runtime.fingerprint()}`
    if (!kernel || (kernel === last.kernel && last.mounts === call.mounts)) return
    const isFolder = (path: string): boolean =>
      call.session.remote !== undefined || (statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true)
    const mounts = call.mounts.map(({ path, given }) => ({ path, given, is_folder: isFolder(path) }))
    const start = runtime.describe?.() ?? { python: runtime.version, packages: runtime.packages() }
    const setting = { generation, ...start, mounts }
    if (JSON.stringify(setting) !== last.setting) append(db, call.session, 'setting', setting)
    Object.assign(last, { kernel, mounts: call.mounts, setting: JSON.stringify(setting) })
  }

  /** Another run may overwrite them before this one is exported. */
  async #hashWritten(call: Call, { files_written }: Cell): Promise<void> {
    const { db, needs, options } = this.#context
    if (!needs.files || files_written.length === 0) return
    const files = await needs.files.batch(call)
    const hashed: { path: string; stamp: string; sha256: string }[] = []
    let room = options.copyBytes
    await forEachFile(call.session, files_written.slice(0, inputsCopied), async (path) => {
      const file = await files.open(call, path, { isInput: false }).catch(() => undefined)
      if (!file || file.stats.size > room) return file?.handle.close()
      room -= file.stats.size
      const stamp = fileStamp(await file.handle.stat({ bigint: true }))
      hashed.push({ path, stamp, sha256: await checksumOf(file) })
    })
    if (hashed.length > 0) db.commits.beforeReply(() => append(db, call.session, 'written', hashed))
  }

  async #keepInputs(call: Call, cellId: string, generation: number): Promise<void> {
    const { needs, options } = this.#context
    const { session } = call
    const inputs = needs.provenance
      .reads(session.id, { frame_id: session.id, generation }, inputsCopied)
      .filter((read) => read.cell_id === cellId && !needs.provenance.isMadeByCells(read))
    if (!needs.files || inputs.length === 0) return
    const files = await needs.files.batch(call)
    const sources = inputs.reverse().map((read): Source => [read, () => openAsRead(files, call, read)])
    await this.#copy(session, sources, options.copyBytes)
  }

  /** Returns how many bytes it copied. */
  async #copy(session: Session, sources: Source[], maxBytes: number): Promise<number> {
    const { db, secrets } = this.#context
    const { copied } = this.#lastOf(session)
    const copies = new Map<TapeDraft, InputCopy>()
    let room = maxBytes
    await forEachFile(session, sources, async ([{ path, stamp }, open]) => {
      if (stamp === null || copied.has(keyOf({ path, stamp }))) return
      // The export names a file that could not be copied, with the reason.
      const file = await open().catch(() => undefined)
      if (!file || file.stats.size > room) return file?.handle.close()
      const draft = new TapeDraft(session, (text) => secrets.mask(session, text), room)
      room -= file.stats.size
      await draft.fill(file.handle.createReadStream()).catch(() => draft.blob.discard())
      const { sha256 } = draft
      if (sha256) copies.set(draft, { path, stamp, sha256, executable: isExecutable(file) })
      if (sha256) copied.add(keyOf({ path, stamp }))
      room += file.stats.size - draft.blob.digest().bytes
    })
    await keepDrafts(session, [...copies.keys()])
    db.transaction(() => {
      for (const copy of copies.values()) append(db, session, 'input', copy)
    })
    return maxBytes - room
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
        const stats = session.remote
          ? (await atUsedPath(this.#context.host, session, path, (disk, place) => disk.look(place)))?.stats
          : await lstat(join(session.workspace, path)).catch(() => undefined)
        if (stats && stats.birthtimeMs < began - tickMs) append(this.#context.db, session, 'folder', { cell_id, path })
      }
    }
  }
}

/** On a target each takes several round trips, so some go at once. */
async function forEachFile<Item>(
  { remote }: Session,
  items: Item[],
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const limit = pLimit(remote ? 32 : 1)
  await Promise.all(items.map((item) => limit(work, item)))
}
