import { createHash, randomUUID } from 'node:crypto'
import { existsSync, renameSync, rmSync } from 'node:fs'
import { type FileHandle, link, open, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { getSystemErrorMap } from 'node:util'
import { fileStamp } from 'labhost/plugins/kernel/contract'
import { LRUCache } from 'lru-cache'
import { makeFolder, syncToDisk } from '#lib/sync'
import { type Call, HostError, type Session } from '#sdk'
import type { VersionRow } from '../tables.ts'
import { draftFolder, snapshotFolder } from './folders.ts'
import { type Chunks, chunksOf, type Digest, digest } from './steady-file.ts'

/** Bytes that are safely on disk, and belong to no version yet. */
interface Draft extends Digest {
  file: string
}

/** The frozen bytes of versions. No path here is ever given to a caller. */
export class Snapshots {
  /** The stamps of files that matched their checksum, so that paging through one hashes it once. */
  readonly #verified = new LRUCache<string, string>({ max: 256 })

  /** The draft is removed when `work` ends, unless that has moved it. */
  async withDraft<Result>(call: Call, chunks: Chunks, work: (draft: Draft) => Promise<Result>): Promise<Result> {
    const file = join(draftFolder(call.session), randomUUID())
    try {
      const handle = await create(file).catch(failToStore)
      const written = await fill(handle, chunks, call.signal).finally(() => handle.close())
      return await work({ ...written, file })
    } finally {
      await rm(file, { force: true })
    }
  }

  /** Trades a draft for a hard link to a sound snapshot of the same bytes. The disk then counts their users. */
  async share(call: Call, draft: Draft, twin: VersionRow): Promise<void> {
    const linked = `${draft.file}.link`
    try {
      await this.verify(call, twin)
      await link(fileOf(call.session, twin), linked)
      await rename(linked, draft.file)
    } catch {
      // The draft serves as well, and only takes more room.
      await rm(linked, { force: true })
    }
  }

  /** Puts a draft in place for good, and then runs `commit`. It is synchronous so that no other save comes between. */
  keep<Result>(session: Session, draft: Draft, commit: () => Result): Result {
    const folder = snapshotFolder(session)
    const file = join(folder, draft.checksum)
    const isNew = !existsSync(file)
    try {
      makeFolder(folder)
      renameSync(draft.file, file)
      syncToDisk(folder)
      return commit()
    } catch (error) {
      if (isNew) rmSync(file, { force: true })
      return failToStore(error)
    }
  }

  /** Each chunk is overwritten by the next. The last is given only if the whole matches the checksum. */
  async *read(session: Session, version: VersionRow, chunkBytes?: number): AsyncGenerator<Uint8Array> {
    const handle = await openSnapshot(session, version)
    try {
      yield* verifiedChunks(handle, version, chunkBytes)
    } finally {
      await handle.close()
    }
  }

  async verify({ session, signal }: Call, version: VersionRow): Promise<void> {
    for await (const _ of this.read(session, version)) signal.throwIfAborted()
  }

  async readRange(call: Call, version: VersionRow, offset: number, limit: number): Promise<Buffer> {
    const file = fileOf(call.session, version)
    const handle = await openSnapshot(call.session, version)
    try {
      const stamp = fileStamp(await handle.stat({ bigint: true }))
      if (this.#verified.get(file) !== stamp) await this.verify(call, version)
      this.#verified.set(file, stamp)
      const page = Buffer.allocUnsafe(Math.max(0, Math.min(limit, version.size_bytes - offset)))
      const { bytesRead } = await handle.read(page, 0, page.length, offset)
      if (bytesRead < page.length) throw damaged(version, 'was cut short')
      return page
    } finally {
      await handle.close()
    }
  }
}

function fileOf(session: Session, { session_id, checksum }: VersionRow): string {
  return join(snapshotFolder(session, session_id), checksum)
}

async function fill(handle: FileHandle, chunks: Chunks, signal: AbortSignal): Promise<Digest> {
  // Only the disk's errors are reworded. Those of the chunks' source are its own to explain.
  const written = await digest(chunks, signal, (chunk) => writeWhole(handle, chunk).catch(failToStore))
  await handle.sync().catch(failToStore)
  return written
}

async function writeWhole(handle: FileHandle, chunk: Uint8Array): Promise<void> {
  for (let done = 0; done < chunk.byteLength; ) done += (await handle.write(chunk, done)).bytesWritten
}

async function create(file: string): Promise<FileHandle> {
  makeFolder(dirname(file))
  return open(file, 'wx', 0o400)
}

async function openSnapshot(session: Session, version: VersionRow): Promise<FileHandle> {
  if (!version.has_snapshot) {
    throw new HostError(
      'unavailable',
      `Only the checksum of ${version.version_id} was recorded, and not its bytes. save_artifact keeps both.`,
    )
  }
  return open(fileOf(session, version)).catch((error) => {
    throw damaged(version, `cannot be opened (${describe(error)})`)
  })
}

async function* verifiedChunks(
  handle: FileHandle,
  version: VersionRow,
  chunkBytes?: number,
): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256')
  let remaining = version.size_bytes
  if ((await handle.stat()).size !== remaining) throw damaged(version, 'has the wrong size')
  for await (const chunk of chunksOf(handle, remaining, chunkBytes)) {
    hash.update(chunk)
    remaining -= chunk.byteLength
    if (remaining === 0 && hash.digest('hex') !== version.checksum) throw damaged(version, 'fails its checksum')
    yield chunk
  }
  if (remaining > 0) throw damaged(version, 'was cut short')
}

function damaged({ version_id }: VersionRow, how: string): HostError {
  return new HostError(
    'failed',
    `The snapshot of ${version_id} ${how}. Saving the same bytes again in its session repairs it.`,
  )
}

function failToStore(error: unknown): never {
  if (error instanceof HostError) throw error
  throw new HostError(
    'unavailable',
    `Nothing was saved, because the data folder could not be written: ${describe(error)}. ` +
      'An operator can free space there, or delete old sessions.',
    { cause: error },
  )
}

/** Node's own message would give away the path. */
function describe(error: unknown): string {
  const { errno = 0, message } = error as NodeJS.ErrnoException
  return getSystemErrorMap().get(errno)?.[1] ?? message
}
