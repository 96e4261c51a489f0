import { posix } from 'node:path'
import type { ArtifactStore } from 'labhost/plugins/data/contract'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Digest, digestOf, verified } from '#lib/hash'
import { type Call, HostError } from '#sdk'
import type { StagedFile } from '../tables.ts'
import type { Submission } from './methods.ts'
import type { Upload } from './transfer.ts'

type Input = StagedFile & Upload

/** Workspace files on their way into a job, and into the lineage of its outputs. */
export class Inputs {
  readonly #files: WorkspaceFiles
  readonly #artifacts: ArtifactStore

  constructor(files: WorkspaceFiles, artifacts: ArtifactStore) {
    this.#files = files
    this.#artifacts = artifacts
  }

  /** A listed file keeps its path in the workspace. One from a mount keeps only its name. */
  async resolve(call: Call, given: Submission['inputs']): Promise<Input[]> {
    const inputs = new Map<string, Input>()
    for (const [key, path] of Object.entries(given)) {
      const file = await this.#measure(call, path)
      const spelt = [posix.normalize(path), file.path].find((each) => !/^(\/|\.\.\/)/.test(each))
      const name = Array.isArray(given) ? (spelt ?? posix.basename(path)) : posix.normalize(key)
      if ((inputs.get(name) ?? file).path !== file.path) {
        throw new HostError('invalid_input', `Two inputs would both be "${name}". Pass {name there: path here}.`)
      }
      inputs.set(name, {
        ...file,
        name,
        content: () => this.#read(call, path, { bytes: file.bytes, sha256: file.checksum }),
      })
    }
    return [...inputs.values()]
  }

  /** The caller's version of exactly the bytes that were staged. A later session makes one, if the file is unchanged. */
  async versionOf(call: Call, { path, checksum }: StagedFile): Promise<string | undefined> {
    const known = this.#artifacts.find(call.session, { path, checksum })
    if (known) return known.version_id
    const now = await this.#measure(call, path).catch(() => undefined)
    const saved = now?.checksum === checksum ? await this.#artifacts.saveFile(call, path) : undefined
    return saved?.checksum === checksum ? saved.version_id : undefined
  }

  async #measure(call: Call, given: string): Promise<Omit<Input, 'name' | 'content'>> {
    const { path, handle } = await this.#files.open(call, given, { isInput: false })
    const { bytes, sha256 } = await digestOf(handle.createReadStream({ signal: call.signal }))
    return { path, bytes, checksum: sha256 }
  }

  async *#read(call: Call, path: string, expected: Digest): AsyncIterable<Uint8Array> {
    const changed = (): Error =>
      new HostError('conflict', `"${path}" changed while it was being copied. Nothing was submitted.`)
    yield* verified(
      (await this.#files.open(call, path, { isInput: false })).handle.createReadStream(),
      expected,
      changed,
    )
  }
}
