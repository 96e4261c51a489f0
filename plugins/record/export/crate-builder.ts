import { dirname, isAbsolute } from 'node:path'
import { completion } from 'labhost/plugins/completion/contract'
import type { Version } from 'labhost/plugins/data/contract'
import type { OpenFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type CellUse, sizeIn } from 'labhost/plugins/provenance/contract'
import mime from 'mime'
import { clip } from '#lib/wording'
import { type Call, HostError, optional, workspaceOf } from '#sdk'
import {
  type Artifact,
  formatVersion,
  type Input,
  type Manifest,
  type Output,
  type TapeEntry,
  tapeEntryName,
} from '../format.ts'
import { isExecutable, openAsRead } from '../inputs.ts'
import type { Context } from '../needs.ts'
import { allOf, entryAt, type InputCopy } from '../store.ts'
import type { CrateFiles, Source } from './crate-files.ts'
import type { History } from './history.ts'
import { kernelsOf } from './kernels.ts'
import { checksumAsSeen, writtenBy } from './outputs.ts'

/** Works out what a replay needs, and loads it. */
export class CrateBuilder {
  readonly #context: Context
  readonly #call: Call
  readonly #history: History
  readonly #crateFiles: CrateFiles
  readonly #withMounts: boolean
  readonly #leftOut: Manifest['left_out'] = []
  #files?: Promise<WorkspaceFiles>

  constructor(context: Context, call: Call, history: History, crateFiles: CrateFiles, withMounts: boolean) {
    this.#context = context
    this.#call = call
    this.#history = history
    this.#crateFiles = crateFiles
    this.#withMounts = withMounts
  }

  async manifest(callIds: number[]): Promise<Manifest> {
    const { db, needs } = this.#context
    const { session } = this.#call
    const { slice } = this.#history
    const allVersions = needs.artifacts?.list(session) ?? []
    for (const { path, checksum } of allVersions) if (path && this.#isCited(path)) this.#crateFiles.cited.add(checksum)
    const callers = new Map<string, TapeEntry['caller']>()
    // A replay is given these, and does not make them.
    const fromCalls = new Set(allOf(db, session, 'export').map(({ sha256 }) => sha256))
    for (const id of callIds) {
      const { version_ids, caller, files } = entryAt<'call'>(db, id)
      for (const versionId of version_ids) callers.set(versionId, caller)
      for (const { sha256, path } of files) fromCalls.add(`${sha256} ${path}`)
    }
    const inputs = await this.#inputs()
    const written = (await writtenBy(this.#context, this.#call, this.#history)).filter(
      ({ sha256, path }) => !fromCalls.has(`${sha256} ${path}`) && !fromCalls.has(sha256 ?? ''),
    )
    const versions = slice ? this.#inSlice(allVersions, callers, [...inputs, ...written]) : allVersions
    for (const version of versions) await this.#loadVersion(version)
    for (const id of callIds) await this.#loadMadeBy(entryAt<'call'>(db, id))
    for (const output of written) if (output.is_final) await this.#loadOutput(output)
    const artifacts = this.#describe(versions, callers)

    const settings = allOf(db, session, 'setting')
    const mounts = new Map(settings.flatMap(({ mounts }) => mounts).map((mount) => [mount.given, mount]))
    const cells = this.#history.cellsOf(session.id)
    const generations = new Set(cells.map((cell) => this.#history.whole(cell).generation))
    const { id, name, mode } = session
    return this.#history.masked({
      format: formatVersion,
      session: { id, name, mode, workspace: workspaceOf(session), mounts: [...mounts.values()] },
      only: slice?.paths ?? [],
      ...kernelsOf(settings, generations),
      packed: [],
      programs: this.#programs(),
      folders: this.#folders(),
      inputs: [...(slice ? [] : this.#savedUnread(versions, artifacts, inputs)), ...inputs],
      outputs: written.map(({ isThere: _, ...output }) => output),
      artifacts,
      submission: slice ? null : await this.#submission(),
      tape: callIds.map((_, index) => tapeEntryName(index)),
      left_out: this.#leftOut,
      gaps: [...this.#history.gaps],
    })
  }

  /** Mounted ones are first, so that their bytes are known to stay out. */
  async #inputs(): Promise<Input[]> {
    const { db, needs } = this.#context
    const { session } = this.#call
    const keyOf = ({ stamp, path }: Pick<CellUse, 'stamp' | 'path'>): string => `${stamp} ${path}`
    const copies = new Map(allOf(db, session, 'input').map((copy) => [keyOf(copy), copy]))
    const reads = this.#history.slice?.reads ?? needs.provenance.reads(session.id, { frame_id: session.id }).reverse()
    const firsts = [...new Map(reads.toReversed().map((read) => [keyOf(read), read])).values()]
      .filter((read) => !needs.provenance.isMadeByCells(read))
      .sort((a, b) => Number(this.#isCited(b.path)) - Number(this.#isCited(a.path)) || a.id - b.id)
    const inputs: Input[] = []
    for (const read of firsts) {
      const copy = copies.get(keyOf(read))
      const input = await (this.#isCited(read.path) ? this.#cite(read, copy) : this.#loadInput(read, copy))
      if (input) inputs.push(input)
      else this.#leftOut.push({ cell_id: read.cell_id, path: read.path })
    }
    return inputs
  }

  async #cite(read: CellUse, copy?: InputCopy): Promise<Input | undefined> {
    const { path, cell_id } = read
    const sha256 = copy?.sha256 ?? (await checksumAsSeen(this.#context.host, this.#call, read))
    if (!sha256)
      return void this.#history.gaps.add(
        this.#history.masked(`The input "${clip(path, 300)}" has changed, so it cannot be cited.`),
      )
    this.#crateFiles.cited.add(sha256)
    return { cell_id, path, sha256, bytes: sizeIn(read.stamp), executable: copy?.executable ?? false, is_cited: true }
  }

  async #loadInput(read: CellUse, copy?: InputCopy): Promise<Input | undefined> {
    const { path, cell_id } = read
    let { executable = false } = copy ?? {}
    const asItWas = this.#inWorkspace(async (files) => {
      const file = await openAsRead(files, this.#call, read)
      executable = isExecutable(file)
      return file
    })
    const description = `The input "${clip(path, 300)}"`
    const file = await this.#crateFiles.add({
      description,
      folder: 'inputs',
      name: path,
      sha256: copy?.sha256,
      source: asItWas,
    })
    const sha256 = file?.sha256 ?? copy?.sha256 ?? ''
    const is_cited = this.#crateFiles.cited.has(sha256)
    return file || is_cited
      ? { cell_id, path, sha256, bytes: file?.bytes ?? sizeIn(read.stamp), executable, is_cited }
      : undefined
  }

  async #loadOutput({ path, sha256, bytes, isThere }: Output & { isThere: boolean }): Promise<void> {
    const description = `The output "${clip(path, 300)}"`
    if (!sha256)
      this.#history.gaps.add(
        this.#history.masked(`${description} changed before it had a checksum, so no replay can check it.`),
      )
    else if (isThere && !this.#isCited(path) && bytes <= this.#context.options.outputBytes)
      await this.#crateFiles.add({
        description,
        folder: 'outputs',
        name: path,
        sha256,
        bytes,
        source: this.#atPath(path),
      })
  }

  #isCited(path: string): boolean {
    return !this.#withMounts && isAbsolute(path)
  }

  /** The versions that a slice's calls made, that its code names, or that are its own files. */
  #inSlice(
    versions: Version[],
    callers: Map<string, unknown>,
    files: { path: string; sha256: string | null }[],
  ): Version[] {
    const code = this.#history.slice?.steps.map((step) => step.code).join('\n') ?? ''
    const own = new Set(files.map(({ sha256, path }) => `${sha256} ${path}`))
    return versions.filter(
      ({ version_id, checksum, path }) =>
        callers.has(version_id) || code.includes(version_id) || own.has(`${checksum} ${path}`),
    )
  }

  /** What made a folder is in no slice, so there every folder is there from the start. */
  #folders(): Manifest['folders'] {
    const { session } = this.#call
    const [{ slice }, [first]] = [this.#history, this.#history.cellsOf(session.id)]
    if (!slice || !first) return allOf(this.#context.db, session, 'folder')
    const folders = new Set(slice.writes.map(({ path }) => dirname(path)))
    return [...folders].flatMap((path) => (path === '.' ? [] : { cell_id: first.cell_id, path }))
  }

  #programs(): Manifest['programs'] {
    const steps = this.#history.cellsOf(this.#call.session.id).flatMap(({ cell_id }) => this.#history.stepsOf(cell_id))
    const runs = steps.flatMap(({ cell_id, programs = {} }) =>
      Object.entries(programs).map(([name, sha256]) => ({ name, sha256, cell_id })),
    )
    return [...new Map(runs.reverse().map((run) => [`${run.sha256} ${run.name}`, run])).values()]
      .reverse()
      .slice(0, 10_000)
  }

  /** Its plugin is not among the needs, since every first cell would then wait for it to load. */
  async #submission(): Promise<Manifest['submission']> {
    const { host } = this.#context
    const { session } = this.#call
    const submission = await host.withService(
      optional(completion),
      async (all) => all?.standing({ session, frameId: session.id }).submission,
    )
    if (!submission) return null
    const cell = this.#history
      .cellsOf(session.id)
      .findLast(
        ({ cell_id, began_at, updated_at }) =>
          began_at <= submission.submitted_at &&
          submission.submitted_at <= updated_at &&
          this.#history.stepsOf(cell_id).some(({ calls }) => calls.includes('submit_output')),
      )
    return { ...submission, cell_id: cell?.cell_id ?? null }
  }

  async #loadVersion(version: Version): Promise<void> {
    const { version_id, filename, number, content_type, checksum, size_bytes, path, has_snapshot } = version
    const { artifacts } = this.#context.needs
    if (!artifacts) return
    const snapshot = { open: () => artifacts.open(this.#call.session, version_id) }
    await this.#crateFiles.add({
      description: `Version ${number} of the artifact "${clip(filename, 300)}"`,
      folder: 'artifacts',
      name: filename,
      contentType: content_type,
      sha256: checksum,
      bytes: size_bytes,
      source: has_snapshot || !path ? snapshot : this.#atPath(path),
    })
  }

  async #loadMadeBy({ method, files, responses, cell_id }: TapeEntry): Promise<void> {
    for (const { path, sha256, bytes } of files) {
      const description = `The file "${clip(path, 300)}", from ${method},`
      const file = await this.#crateFiles.add({
        description,
        folder: 'files',
        name: path,
        sha256,
        bytes,
        source: this.#atPath(path),
      })
      if (!file && cell_id && !this.#crateFiles.cited.has(sha256)) this.#leftOut.push({ cell_id, path })
    }
    for (const { url, sha256, bytes, content_type: contentType } of responses) {
      if (!sha256) continue
      const description = `The response from ${clip(url, 300)}`
      const name = `body.${mime.getExtension(contentType ?? '') ?? 'bin'}`
      await this.#crateFiles.add({ description, folder: 'responses', name, contentType, sha256, bytes })
    }
  }

  #describe(versions: Version[], callers: Map<string, TapeEntry['caller']>): Artifact[] {
    const { id } = this.#call.session
    const cells = this.#history.cellsOf(id)
    const frames = new Map(this.#context.needs.kernels.outline(id).map((cell) => [cell.cell_id, cell.frame_id]))
    const finished = new Set(cells.map(({ cell_id }) => cell_id))

    function originOf({ version_id, producing_cell_id: producer, frame_id }: Version): Artifact['origin'] {
      const caller = callers.get(version_id)
      if (caller === 'outside') return 'given'
      if (producer && finished.has(producer)) return caller ? 'call' : 'cell'
      return (frames.get(producer ?? '') ?? frame_id) === id ? 'given' : 'agent'
    }
    return versions.map((version) => {
      const { version_id, artifact_id, filename, content_type, path, source, created_at } = version
      const cell_id = cells.findLast(({ began_at }) => began_at < created_at)?.cell_id ?? null
      const content = { sha256: version.checksum, bytes: version.size_bytes }
      return {
        version_id,
        artifact_id,
        filename,
        content_type,
        path,
        ...content,
        source,
        origin: originOf(version),
        cell_id,
      }
    })
  }

  /** A cell can save a file that it neither made nor opened. */
  #savedUnread(versions: Version[], artifacts: Artifact[], inputs: Input[]): Input[] {
    const { id } = this.#call.session
    const ends = new Map(this.#history.cellsOf(id).map(({ cell_id, updated_at }) => [cell_id, updated_at]))
    const read = new Set(inputs.map(({ path, sha256 }) => `${sha256} ${path}`))
    return artifacts.flatMap(({ origin, path, sha256, bytes, cell_id }, index) => {
      if (!path || !cell_id || origin === 'cell' || origin === 'call' || read.has(`${sha256} ${path}`)) return []
      const version = versions[index]
      const isSavedByCell = version?.frame_id === id && version.created_at <= (ends.get(cell_id) ?? 0)
      return isSavedByCell ? { cell_id, path, sha256, bytes, executable: false, is_cited: this.#isCited(path) } : []
    })
  }

  #atPath(path: string): Source {
    return this.#inWorkspace((files) => files.open(this.#call, path, { isInput: false }))
  }

  #inWorkspace(find: (files: WorkspaceFiles) => Promise<OpenFile>): Source {
    const batch = (): Promise<WorkspaceFiles> => {
      this.#files ??= this.#context.needs.files?.batch(this.#call)
      return this.#files ?? Promise.reject(new HostError('unavailable', 'The files plugin is not loaded.'))
    }
    async function* open(): AsyncIterable<Uint8Array> {
      yield* (await find(await batch())).handle.createReadStream()
    }
    return { open }
  }
}
