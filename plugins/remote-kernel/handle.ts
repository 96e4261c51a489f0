import type { Stats } from 'node:fs'
import { constants } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import type { RemoteFacts, RemoteFile } from 'labhost/plugins/files/contract'
import { getOrSet } from '#lib/maps'
import { MiB } from '#lib/quantities'
import { z } from '#sdk'
import type { Link } from './link.ts'

export const Facts = z.object({
  stamp: z.string().regex(/^\d+:\d+:-?\d+:-?\d+$/),
  mode: z.int(),
  nlink: z.int(),
  age_ms: z.number().nullable(),
})
const Opened = Facts.extend({ handle: z.int() })
const Digest = z.object({ bytes: z.int(), sha256: z.string() })

const blockBytes = MiB
/** Enough to fill a link with a long round trip. */
const blocksAhead = 8

/** As much of Node's `Stats` as plugins read. */
export function factsOf({ stamp, mode, nlink, age_ms }: z.output<typeof Facts>): RemoteFacts {
  const [ino, size, mtimeNs = 0, ctimeNs = 0] = stamp.split(':').map(Number)
  const is = (kind: number) => (): boolean => (mode & constants.S_IFMT) === kind
  const times = {
    mtimeMs: mtimeNs / 1e6,
    ctimeMs: ctimeNs / 1e6,
    birthtimeMs: age_ms === null ? 0 : Date.now() - age_ms,
  }
  const kinds = {
    isFile: is(constants.S_IFREG),
    isDirectory: is(constants.S_IFDIR),
    isSymbolicLink: is(constants.S_IFLNK),
  }
  return { stamp, stats: { ino, size, mode, nlink, ...times, ...kinds } as Stats }
}

/** `onClose` runs once. */
export async function openFile(link: Link, root: string, path: string, onClose = (): void => {}): Promise<RemoteFile> {
  const { handle, ...facts } = await link.ask('open', { root, path }, Opened)
  const opened = factsOf(facts)
  return {
    ...opened,
    handle: new RemoteHandle(link, handle, opened.stats.size, onClose) as unknown as FileHandle,
    digest: () => link.ask('digest', { handle }, Digest),
  }
}

/** The part of a `FileHandle` that reads. */
class RemoteHandle {
  readonly #link: Link
  readonly #handle: number
  readonly #size: number
  readonly #blocks = new Map<number, Promise<Buffer>>()
  #onClose: (() => void) | undefined
  #position = 0

  constructor(link: Link, handle: number, size: number, onClose: () => void) {
    this.#link = link
    this.#handle = handle
    this.#size = size
    const letGo = link.hold()
    this.#onClose = () => {
      letGo()
      onClose()
    }
  }

  async stat({ bigint = false } = {}): Promise<object> {
    const { stamp, stats } = factsOf(await this.#link.ask('stat', { handle: this.#handle }, Facts))
    const [ino, size, mtimeNs, ctimeNs] = stamp.split(':').map(BigInt)
    return bigint ? { ...stats, ino, size, mtimeNs, ctimeNs } : stats
  }

  async read(into: Buffer, offset = 0, length = into.length - offset, position: number | null = null): Promise<object> {
    const start = position ?? this.#position
    let bytesRead = 0
    for await (const chunk of this.#chunks(start, start + length)) bytesRead += chunk.copy(into, offset + bytesRead)
    if (position === null) this.#position += bytesRead
    return { buffer: into, bytesRead }
  }

  /** As Node's does, it closes the file at its end. */
  createReadStream({
    start = 0,
    end = Number.POSITIVE_INFINITY,
    signal = undefined as AbortSignal | undefined,
  } = {}): Readable {
    const stream = Readable.from(this.#chunks(start, end + 1), { objectMode: false, signal })
    return stream.once('close', () => void this.close())
  }

  async readFile(encoding?: BufferEncoding): Promise<Buffer | string> {
    const bytes = await buffer(this.#chunks(0, Number.POSITIVE_INFINITY))
    return encoding ? bytes.toString(encoding) : bytes
  }

  async close(): Promise<void> {
    if (this.#onClose) this.#link.tell('close', { handle: this.#handle })
    this.#onClose?.()
    this.#onClose = undefined
    this.#blocks.clear()
  }

  /** Up to the size that the file had when it was opened. */
  async *#chunks(start: number, end: number): AsyncGenerator<Buffer> {
    for (let position = start; position < Math.min(end, this.#size); ) {
      const index = Math.floor(position / blockBytes)
      for (const known of this.#blocks.keys())
        if (known < index || known > index + blocksAhead) this.#blocks.delete(known)
      const wanted = this.#block(index)
      const last = Math.min(
        index + blocksAhead,
        Math.ceil((position === 0 ? Math.min(end, this.#size) : this.#size) / blockBytes) - 1,
      )
      for (let ahead = index + 1; ahead <= last; ahead++) this.#block(ahead).catch(() => {})
      const chunk = (await wanted).subarray(
        position - index * blockBytes,
        Math.min(blockBytes, end - index * blockBytes),
      )
      if (chunk.length === 0) return
      position += chunk.length
      yield chunk
    }
  }

  #block(index: number): Promise<Buffer> {
    const request = { handle: this.#handle, position: index * blockBytes, size: blockBytes }
    return getOrSet(this.#blocks, index, async () => (await this.#link.exchange('read', request)).body)
  }
}
