import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { withoutKeys } from '#lib/masking'
import { type Call, HostError, messageOf, type TapedCall } from '#sdk'
import type { TapedAnswer } from '../contract.ts'
import type { TapeEntry } from '../format.ts'
import { checksumAt } from '../inputs.ts'
import { withoutSuspects } from '../secrets/patterns.ts'
import { type Crate, type RecordedCell, readEntry } from './crate.ts'
import { TapedCalls } from './matching.ts'
import { Renaming } from './renaming.ts'
import type { Drift } from './report.ts'
import { Versions } from './versions.ts'

interface PlaybackSetup {
  crate: Crate
  /** Cells see the replay's own folders, since those are what they can open. */
  folders: Renaming
  /** The methods that run for real, unless the tape says that they were refused. */
  rerun: Set<string>
  /** The methods as they were declared, before they became stand-ins. */
  declared: Map<string, TapedCall['method']>
}

/** Answers a kernel's calls from a crate. */
export class Playback {
  /** Cells see the recorded ids, since their code may spell one out, and their files may cite one. */
  readonly ids = new Renaming('ids')
  readonly versions: Versions
  readonly drift: Drift[] = []
  readonly notes = new Set<string>()
  readonly #setup: PlaybackSetup
  /** The entries that have been used, with the replay's own id of the cell. */
  readonly #given: { cell_id: string; name: string }[] = []
  #cell?: RecordedCell
  #answers = new TapedCalls()
  #betweenCells?: TapedCalls

  constructor(setup: PlaybackSetup) {
    this.#setup = setup
    this.versions = new Versions(setup.crate, this.ids, setup.folders)
  }

  async beginCell(cell: RecordedCell): Promise<void> {
    this.#betweenCells ??= await this.#answersOf(null)
    this.#answers = await this.#answersOf(cell.id)
    this.#cell = cell
  }

  get unusedAnswers(): number {
    return this.#answers.unused
  }

  /** A person typed into the cell. In any other, asking for input failed, and has to again. */
  get hadPrompts(): boolean {
    return this.#answers.has('kernel.input') || this.#answers.has('kernel.getpass')
  }

  async answer(
    { call, method, input }: TapedCall,
    run: () => Promise<unknown>,
    files: WorkspaceFiles,
  ): Promise<unknown> {
    const { crate, folders, rerun, declared } = this.#setup
    const { generation, actionId } = call.caller
    // Only the replay itself calls from outside the kernel.
    if (generation === undefined) return run()
    if (actionId && this.#cell) this.ids.pair(this.#cell.id, actionId)

    const { policy } = declared.get(method.name) ?? method
    const args = withoutSuspects(withoutKeys(folders.toRecorded(input), policy.secret))
    const name = this.#answers.take(method.name, args) ?? this.#betweenCells?.take(method.name, args)
    if (name === undefined)
      return rerun.has(method.name) ? run() : this.#drifted(method.name, this.#answers.explainDrift(method.name, args))

    if (actionId) this.#given.push({ cell_id: actionId, name })
    const entry = await readEntry(crate.archive, name)
    await this.#checkReads(call, entry, files)
    await this.#restore(call, entry, files)
    const outcome = folders.toReplayed(entry.outcome)
    if ('error' in outcome) throw new HostError(outcome.error.code, outcome.error.message)
    return outcome.result ?? null
  }

  /** For a cell that brings variables back. */
  async answersGiven(cellIds: ReadonlySet<string>): Promise<TapedAnswer[]> {
    const { crate, folders } = this.#setup
    const answers: TapedAnswer[] = []
    for (const { cell_id, name } of this.#given.filter((each) => cellIds.has(each.cell_id))) {
      const { method, args, outcome } = await readEntry(crate.archive, name)
      answers.push({ cell_id, method, ...folders.toReplayed({ args, outcome }) })
    }
    return answers
  }

  /** A cell that had failed may get further this time, which is no fault of the record. */
  #drifted(method: string, message: string): never {
    const { id = null, status = 'ok' } = this.#cell ?? {}
    if (status === 'ok') this.drift.push({ cell_id: id, method, message })
    else this.notes.add(`In a cell that had ended as "${status}": ${message}`)
    throw new HostError('upstream_drift', message)
  }

  /** The same arguments are not the same question if a file that they name has other bytes. */
  async #checkReads(call: Call, { method, reads }: TapeEntry, files: WorkspaceFiles): Promise<void> {
    for (const { path, sha256 } of reads) {
      const found = await checksumAt(files, call, this.#setup.folders.toReplayed(path))
      if (found === undefined) this.notes.add(`${method} had read "${path}", which is not in the replay.`)
      else if (found !== sha256)
        this.#drifted(method, `Drift: the taped answer of ${method} was for other bytes in "${path}".`)
    }
  }

  async #restore(call: Call, entry: TapeEntry, files: WorkspaceFiles): Promise<void> {
    const { crate, folders } = this.#setup
    for (const { path, sha256 } of entry.files) {
      await files.write(call, folders.toReplayed(path), crate.archive.content(sha256)).catch((error) => {
        this.notes.add(`The file "${path}", from ${entry.method}, could not be put back. ${messageOf(error)}`)
      })
    }
    for (const id of entry.version_ids) await this.versions.restore(call, id)
  }

  async #answersOf(cellId: string | null): Promise<TapedCalls> {
    const { archive, tape } = this.#setup.crate
    const answers = new TapedCalls()
    for (const name of tape.get(cellId) ?? []) {
      const { method, args } = await readEntry(archive, name)
      answers.add(name, method, args)
    }
    return answers
  }
}
