import { createHash } from 'node:crypto'
import type { FileHandle } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { fileStamp } from 'labhost/plugins/kernel/contract'
import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>

export interface Digest {
  size_bytes: number
  checksum: string
}

/** A workspace file that is open. */
export interface SteadyFile {
  path: string
  stamp: string
  size: number
  /** Throws at the end if the file has changed since it was opened. Each chunk is overwritten by the next. */
  chunks(): AsyncIterable<Uint8Array>
}

/** File times come from a clock that moves in ticks, so two changes within one leave the same stamp. */
const tickMs = 11

/** Two buffers take turns, one being filled while the other is used, which keeps memory flat. */
export async function* chunksOf(
  handle: FileHandle,
  size: number,
  chunkBytes = 8 * 2 ** 20,
): AsyncGenerator<Uint8Array> {
  const readAt = (position: number, buffer: Buffer = Buffer.allocUnsafe(Math.min(size, chunkBytes))) => {
    const reading = handle.read(buffer, 0, Math.min(buffer.length, size - position), position)
    // Nobody awaits the last read if the consumer stops early.
    reading.catch(() => {})
    return reading
  }
  let spare: Buffer | undefined
  let next = readAt(0)
  for (let position = 0; position < size; ) {
    const { buffer, bytesRead } = await next
    if (bytesRead === 0) return
    position += bytesRead
    if (position < size) next = readAt(position, spare)
    spare = buffer
    yield buffer.subarray(0, bytesRead)
  }
}

/** Hashes each chunk while `write` stores it. */
export async function digest(
  chunks: Chunks,
  signal: AbortSignal,
  write?: (chunk: Uint8Array) => Promise<unknown>,
): Promise<Digest> {
  const hash = createHash('sha256')
  let size_bytes = 0
  for await (const chunk of chunks) {
    signal.throwIfAborted()
    const written = write?.(chunk)
    hash.update(chunk)
    size_bytes += chunk.byteLength
    await written
  }
  return { size_bytes, checksum: hash.digest('hex') }
}

export async function withFile<Result>(
  files: WorkspaceFiles,
  call: Call,
  given: string,
  work: (file: SteadyFile) => Promise<Result>,
): Promise<Result> {
  const { path, handle } = await files.open(call, given)
  try {
    const stats = await handle.stat({ bigint: true })
    const [stamp, size] = [fileStamp(stats), Number(stats.size)]
    return await work({
      path,
      stamp,
      size,
      async *chunks() {
        const age = Date.now() - Number(stats.ctimeMs)
        if (age < tickMs) await sleep(Math.min(tickMs, tickMs - age))
        yield* chunksOf(handle, size)
        if (fileStamp(await handle.stat({ bigint: true })) === stamp) return
        throw new HostError(
          'conflict',
          `"${clip(path, 300)}" changed while it was being read, so nothing was saved. Close the file, and try again.`,
        )
      },
    })
  } finally {
    await handle.close()
  }
}
