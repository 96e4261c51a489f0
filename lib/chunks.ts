import { closeSync, openSync, readSync } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'

/**
 * Reads the first `size` bytes of a file. Each chunk is overwritten by the next: two buffers take turns,
 * one being filled while the other is used, which keeps memory flat.
 */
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

/** For work that nothing may come between. Each chunk is overwritten by the next. */
export function* chunksOfSync(path: string): Generator<Uint8Array> {
  const chunk = Buffer.allocUnsafe(2 ** 20)
  const descriptor = openSync(path, 'r')
  try {
    for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk))
      yield chunk.subarray(0, size)
  } finally {
    closeSync(descriptor)
  }
}
