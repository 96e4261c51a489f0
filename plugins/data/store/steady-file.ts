import { setTimeout as sleep } from 'node:timers/promises'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { fileStamp } from 'labhost/plugins/provenance/contract'
import { chunksOf } from '#lib/chunks'
import { type Digest, digestOf } from '#lib/hash'
import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'

/** A workspace file that is open. */
export interface SteadyFile {
  path: string
  stamp: string
  size: number
  /** Throws at the end if the file has changed since it was opened. Each chunk is overwritten by the next. */
  chunks(): AsyncIterable<Uint8Array>
  /** It is hashed where it lies, and throws as `chunks` does. */
  digest(): Promise<Digest>
  isRemote: boolean
}

/** File times come from a clock that moves in ticks, so two changes within one leave the same stamp. */
const tickMs = 11

export async function withFile<Result>(
  files: WorkspaceFiles,
  call: Call,
  given: string,
  work: (file: SteadyFile) => Promise<Result>,
): Promise<Result> {
  const { path, handle, digest: digestThere } = await files.open(call, given, { isInput: false })
  try {
    const stats = await handle.stat({ bigint: true })
    const [stamp, size] = [fileStamp(stats), Number(stats.size)]
    async function settle(): Promise<void> {
      const age = Date.now() - Number(stats.ctimeMs)
      if (age < tickMs) await sleep(Math.min(tickMs, tickMs - age))
    }
    async function requireSteady(): Promise<void> {
      if (fileStamp(await handle.stat({ bigint: true })) === stamp) return
      throw new HostError(
        'conflict',
        `"${clip(path, 300)}" changed while it was being read, so nothing was saved. Close the file, and try again.`,
      )
    }
    async function* chunks(): AsyncIterable<Uint8Array> {
      await settle()
      yield* chunksOf(handle, size)
      await requireSteady()
    }
    const digest = (): Promise<Digest> =>
      digestThere ? settle().then(digestThere).finally(requireSteady) : digestOf(chunks(), call)
    return await work({ path, stamp, size, chunks, digest, isRemote: digestThere !== undefined })
  } finally {
    await handle.close()
  }
}
