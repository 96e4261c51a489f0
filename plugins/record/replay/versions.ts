import { type ArtifactStore, Retrieval, type Version } from 'labhost/plugins/data/contract'
import { stringifyJson } from '#lib/json'
import { type Call, messageOf, type Session } from '#sdk'
import type { Artifact } from '../format.ts'
import type { Crate } from './crate.ts'
import type { Explain } from './difference.ts'
import { notWritten } from './files.ts'
import type { Renaming } from './renaming.ts'
import type { ArtifactReport } from './report.ts'

/** Pairs each version of the record with its counterpart in the replay. */
export class Versions {
  /** The replay's own host is made after this, and its player sets it before any cell runs. */
  store!: ArtifactStore
  readonly #crate: Crate
  readonly #ids: Renaming
  readonly #folders: Renaming
  readonly #recorded: Map<string, Artifact>
  readonly #counterparts = new Map<string, Version>()
  readonly #paired = new Set<string>()
  readonly #troubles = new Map<string, string>()
  /** Those that are saved in the cell that is running, or straight after it. */
  #due: Artifact[] = []
  #dueSince = 0

  constructor(crate: Crate, ids: Renaming, folders: Renaming) {
    this.#crate = crate
    this.#ids = ids
    this.#folders = folders
    this.#recorded = new Map(crate.manifest.artifacts.map((artifact) => [artifact.version_id, artifact]))
  }

  /** Child agents are not run again, so what they saved is there from the start of the cell. */
  async beforeCell(call: Call, cellId: string | null): Promise<void> {
    this.#due = this.#crate.manifest.artifacts.filter(({ cell_id }) => cell_id === cellId)
    this.#dueSince = Date.now()
    for (const { origin, version_id } of this.#due) if (origin === 'agent') await this.restore(call, version_id)
  }

  /** Does what was done from outside the kernel, or by inference: saving a cell's file, or adding one. */
  async afterCell(call: Call): Promise<void> {
    for (const artifact of this.#due) {
      this.#pairByName(call.session, artifact.filename)
      if (this.#counterparts.has(artifact.version_id)) continue
      const { origin, version_id, path, filename, content_type } = artifact
      if (origin === 'given') await this.restore(call, version_id)
      if (origin === 'cell' && path) {
        await this.#attempt(artifact, () =>
          this.store.saveFile(call, this.#folders.toReplayed(path), { filename, content_type }),
        )
      }
    }
  }

  /** Pairs the versions that a method's result is the first to name. */
  pairNew(session: Session, result: unknown): void {
    for (const version_id of new Set(stringifyJson(result)?.match(/\bver_[0-9a-f]{16}\b/g))) {
      const version = this.#paired.has(version_id) ? undefined : this.store.find(session, { version_id })
      if (version) this.#pairByName(session, version.filename)
    }
  }

  async restore(call: Call, versionId: string): Promise<void> {
    const artifact = this.#recorded.get(versionId)
    if (!artifact || artifact.origin === 'cell' || this.#counterparts.has(versionId)) return
    const { filename, content_type, source, sha256 } = artifact
    const path = this.#folders.toReplayed(artifact.path) ?? undefined
    const retrieval = Retrieval.safeParse(source).data
    await this.#attempt(artifact, async () => {
      const details = { filename, content_type, source, path, retrieval }
      const version = await this.store.save(call, this.#crate.archive.content(sha256), details)
      if (retrieval) this.store.recordRetrieval(call, retrieval, version.version_id)
      return version
    })
  }

  async report(
    session: Session,
    explain: Explain,
    isRestored: (path: string, sha256: string) => boolean,
  ): Promise<ArtifactReport[]> {
    const reports: ArtifactReport[] = []
    for (const artifact of this.#recorded.values()) {
      const { version_id, filename, origin, sha256, path, cell_id } = artifact
      const counterpart = this.#counterparts.get(version_id)
      const checksums = { recorded_sha256: sha256, replayed_sha256: counterpart?.checksum ?? null }
      const isOld = origin === 'cell' && counterpart?.path && isRestored(counterpart.path, counterpart.checksum)
      reports.push({
        version_id,
        filename,
        origin,
        path,
        cell_id,
        ...checksums,
        ...(isOld
          ? { status: 'missing', detail: notWritten }
          : await this.#compare(session, artifact, counterpart, explain)),
      })
    }
    return reports
  }

  /** The names of what the replay saved, and the record does not have. */
  extras(session: Session): string[] {
    const names = new Set([...this.#recorded.values()].map(({ filename }) => filename))
    return [...new Set(this.store.list(session).map(({ filename }) => filename))].filter((name) => !names.has(name))
  }

  async #compare(
    session: Session,
    artifact: Artifact,
    counterpart: Version | undefined,
    explain: Explain,
  ): Promise<Pick<ArtifactReport, 'status' | 'detail'>> {
    // Only the cells' own work is compared, so what else could not be put back is no difference.
    if (!counterpart && artifact.origin !== 'cell' && !this.#crate.archive.has(artifact.sha256))
      return { status: 'restored', detail: 'Its bytes are not in the crate.' }
    if (!counterpart)
      return { status: 'missing', detail: this.#troubles.get(artifact.version_id) ?? 'It was not made.' }
    if (counterpart.checksum === artifact.sha256)
      return { status: artifact.origin === 'cell' ? 'identical' : 'restored', detail: null }
    const { checksum: sha256, size_bytes: bytes, version_id } = counterpart
    const replayed = { sha256, bytes, open: () => this.store.open(session, version_id) }
    return { status: 'different', detail: await explain(artifact.filename, artifact, replayed) }
  }

  #pairByName(session: Session, filename: string): void {
    // What a taped call made is paired as it is restored.
    const waiting = this.#due.filter(
      (each) => each.filename === filename && each.origin !== 'call' && !this.#counterparts.has(each.version_id),
    )
    if (waiting.length === 0) return
    for (const version of this.store.list(session, { filename })) {
      const isCandidate = !this.#paired.has(version.version_id) && version.created_at >= this.#dueSince
      // A replay keeps no copy of an input that a cell overwrites, so that one is put back, and not made.
      const index = waiting.findIndex(
        ({ origin, sha256 }, at) => origin !== 'given' || sha256 === version.checksum || at === waiting.length - 1,
      )
      const [artifact] = isCandidate ? waiting.splice(index, 1) : []
      if (artifact) this.#pair(artifact, version)
    }
  }

  async #attempt(artifact: Artifact, save: () => Promise<Version>): Promise<void> {
    try {
      this.#pair(artifact, await save())
    } catch (error) {
      this.#troubles.set(artifact.version_id, messageOf(error))
    }
  }

  #pair(artifact: Artifact, version: Version): void {
    this.#counterparts.set(artifact.version_id, version)
    this.#paired.add(version.version_id)
    this.#ids.pair(artifact.version_id, version.version_id)
    this.#ids.pair(artifact.artifact_id, version.artifact_id)
  }
}
