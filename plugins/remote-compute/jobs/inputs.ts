// Workspace files on their way into a job, and into the lineage of its outputs.

import { posix } from 'node:path'
import { digestOf, verified } from '#lib/hash'
import { type Call, HostError } from '#sdk'
import type { Context } from '../context.ts'
import type { StagedFile } from '../tables.ts'
import type { Submission } from './methods.ts'
import type { Upload } from './transfer.ts'

type Input = StagedFile & Upload

/** A listed file keeps its path in the workspace. One from a mount keeps only its name. */
export async function resolveInputs(context: Context, call: Call, given: Submission['inputs']): Promise<Input[]> {
  const inputs = new Map<string, Input>()
  for (const [key, path] of Object.entries(given)) {
    const file = await measure(context, call, path)
    const spelt = [posix.normalize(path), file.path].find((each) => !/^(\/|\.\.\/)/.test(each))
    const name = Array.isArray(given) ? (spelt ?? posix.basename(path)) : posix.normalize(key)
    if ((inputs.get(name) ?? file).path !== file.path) {
      throw new HostError('invalid_input', `Two inputs would both be "${name}". Pass {name there: path here}.`)
    }
    inputs.set(name, { ...file, name })
  }
  return [...inputs.values()]
}

/** The caller's version of exactly the bytes that were staged. A later session makes one, if the file is unchanged. */
export async function versionOf(context: Context, call: Call, { path, checksum }: StagedFile): Promise<string | null> {
  const { artifacts } = context.needs
  const known = artifacts.find(call.session, { path, checksum })
  if (known) return known.version_id
  const now = await measure(context, call, path).catch(() => undefined)
  const saved = now?.checksum === checksum ? await artifacts.saveFile(call, path) : undefined
  return saved?.checksum === checksum ? saved.version_id : null
}

async function measure({ needs }: Context, call: Call, given: string): Promise<Omit<Input, 'name'>> {
  const open = () => needs.files.open(call, given, { isInput: false })
  const { path, handle } = await open()
  const digest = await digestOf(handle.createReadStream({ signal: call.signal }))
  const changed = `"${given}" changed while it was being copied. Nothing was submitted.`
  async function* content(): AsyncIterable<Uint8Array> {
    yield* verified((await open()).handle.createReadStream(), digest, () => new HostError('conflict', changed))
  }
  return { path, bytes: digest.bytes, checksum: digest.sha256, content }
}
