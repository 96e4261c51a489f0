import { resolve } from 'node:path'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { Cell } from 'labhost/plugins/kernel/contract'
import { inodeIn, stampAt } from 'labhost/plugins/provenance/contract'
import { digestOf } from '#lib/hash'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { type Call, messageOf } from '#sdk'
import type { Output } from '../format.ts'
import { checksumAt } from '../inputs.ts'
import type { Content, Explain } from './difference.ts'
import type { Needs, ReplayPlan } from './plan.ts'
import type { FileReport } from './report.ts'

export const notWritten =
  'The replay did not write it. The file that is there is the input of that name, from the crate.'

/** Puts a crate's inputs in place, and compares the files that its cells then write. */
export class Files {
  /** Of the files that a later cell writes again, those that differed. */
  readonly differedMeanwhile: Output[] = []
  readonly #plan: ReplayPlan
  readonly #needs: Needs
  readonly #call: Call
  /** By the replay's own path. */
  readonly #placed = new Map<string, { sha256: string; stamp: string | null; at: number }>()
  /** For a file that a later cell deletes. */
  readonly #lastSeen = new Map<string, string>()

  constructor(plan: ReplayPlan, needs: Needs, call: Call) {
    this.#plan = plan
    this.#needs = needs
    this.#call = call
  }

  /** It goes through the file rules, since an earlier cell may have left a link in the way. */
  async beforeCell(cellId: string): Promise<void> {
    const { crate, folders, playback, data } = this.#plan
    const call = this.#call
    const isInPlace = (path: string): boolean => [...data.inPlace.keys()].some((mount) => isWithin(path, mount))
    const inputs = crate.manifest.inputs.filter(({ cell_id, path }) => cell_id === cellId && !isInPlace(path))
    const empty = crate.manifest.folders.filter(({ cell_id }) => cell_id === cellId)
    if (inputs.length + empty.length === 0) return
    const files = await this.#needs.files.batch(call)
    const noteFailure = (path: string) => (error: unknown) =>
      void playback.notes.add(`"${clip(path, 300)}" could not be put in place. ${messageOf(error)}`)

    for (const { path } of empty) {
      const marker = `${folders.toReplayed(path)}/${call.id}`
      await files
        .write(call, marker, new Uint8Array())
        .then(() => files.remove(call, marker))
        .catch(noteFailure(path))
    }
    for (const { path: recorded, sha256, executable } of inputs) {
      const path = folders.toReplayed(recorded)
      const mode = executable ? 0o755 : 0o644
      await files.write(call, path, crate.archive.content(sha256), { mode, isCopy: true }).catch(noteFailure(recorded))
      this.#placed.set(path, { sha256, stamp: stampAt(resolve(call.session.workspace, path)), at: Date.now() })
    }
  }

  async afterCell(cellId: string, ran: Cell | undefined): Promise<void> {
    const { crate, folders } = this.#plan
    const outputs = crate.manifest.outputs.filter(({ cell_id }) => cell_id === cellId)
    if (!ran || outputs.length === 0) return
    const files = await this.#needs.files.batch(this.#call)
    for (const output of outputs) {
      const path = folders.toReplayed(output.path)
      const sha256 = await checksumAt(files, this.#call, path)
      if (output.is_final && sha256) this.#lastSeen.set(path, sha256)
      if (!output.is_final && sha256 !== output.sha256) this.differedMeanwhile.push(output)
    }
  }

  /** Tells whether a file with this checksum is only what the crate put there. Ask for it once the cells have run. */
  restoredTest(): (path: string, sha256: string) => boolean {
    const writes = this.#placed.size > 0 ? this.#needs.provenance.writes(this.#call.session.id) : []
    const rewritten = new Set(
      writes.flatMap(({ path, at, stamp, keeps_content, is_certain }) => {
        const placed = this.#placed.get(path)
        // A kernel with no supervisor sees the host put the file there, and takes that for its own.
        const isAnew =
          inodeIn(stamp) !== inodeIn(placed?.stamp) || (!keeps_content && (is_certain || stamp !== placed?.stamp))
        return placed && at >= placed.at && isAnew ? path : []
      }),
    )
    return (path, sha256) => this.#placed.get(path)?.sha256 === sha256 && !rewritten.has(path)
  }

  async report(explain: Explain): Promise<FileReport[]> {
    const files = await this.#needs.files.batch(this.#call)
    const isRestored = this.restoredTest()
    const reports: FileReport[] = []
    for (const output of this.#plan.crate.manifest.outputs.filter(({ is_final }) => is_final)) {
      const { path, cell_id, sha256: recorded_sha256 } = output
      const here = this.#plan.folders.toReplayed(path)
      const content = await this.#contentAt(files, here)
      const replayed_sha256 = content?.sha256 ?? this.#lastSeen.get(here) ?? null
      const report = (status: FileReport['status'], detail: string | null = null): void =>
        void reports.push({ path, cell_id, status, recorded_sha256, replayed_sha256, detail })
      if (!replayed_sha256) report('missing', 'It was not written.')
      else if (isRestored(here, replayed_sha256)) report('missing', notWritten)
      else if (!recorded_sha256) report('unchecked', 'The crate has no checksum of it.')
      else if (recorded_sha256 === replayed_sha256) report('identical')
      else report('different', content ? await explain(path, { ...output, sha256: recorded_sha256 }, content) : null)
    }
    return reports
  }

  async #contentAt(files: WorkspaceFiles, path: string): Promise<Content | undefined> {
    const call = this.#call
    async function* open(): AsyncIterable<Uint8Array> {
      yield* (await files.open(call, path, { isInput: false })).handle.createReadStream()
    }
    return digestOf(open()).then(
      (digest) => ({ ...digest, open }),
      () => undefined,
    )
  }
}
