import type { Stats } from 'node:fs'
import { type OpenFile, secretPathsIn } from 'labhost/plugins/files/contract'
import { chunksOf } from '#lib/chunks'
import { digestOf } from '#lib/hash'
import { HostError } from '#sdk'
import { chunkBytes } from './copies.ts'
import { forEach } from './for-each.ts'
import { listWorkspace } from './listing.ts'
import { byPath, type Entry, loadSnapshot, type Operation, type Snapshot, stampOf } from './snapshot.ts'

const attempts = 3

/** Reads the workspace. With `keep`, it also makes sure that there is a copy of every file that it lists. */
export async function capture(operation: Operation, { keep }: { keep: boolean }): Promise<Snapshot> {
  const { call, copies, settings } = operation
  const begunAt = Date.now()
  const { wanted, ...listed } = await listWorkspace(operation)
  // This search has a limit too, so it comes before any copy.
  const secretPaths = keep ? await secretPathsIn(call.session.workspace, { skip: settings.privatePaths }) : []
  const known = await lastKnown(operation)
  const entries: Entry[] = []
  const changed: typeof wanted = []
  await forEach(wanted, call.signal, async (file) => {
    const earlier = known.get(file.path)
    if (earlier?.stamp === file.stamp && copies.has(earlier.sha256)) entries.push(earlier)
    else changed.push(file)
  })
  if (keep) await copies.requireRoom(changed.reduce((sum, { size }) => sum + size, 0))

  await forEach(changed, call.signal, async ({ path }) => {
    const entry = await read(path, operation, keep)
    if (entry === 'unreadable') listed.leftOut.push({ path, reason: entry })
    else if (entry !== 'gone') entries.push(entry)
  })
  return {
    ...listed,
    begunAt,
    secretCount: secretPaths.length,
    entries: entries.sort((a, b) => (a.path < b.path ? -1 : 1)),
  }
}

/** Only a shortcut: if the last checkpoint is damaged, every file is read again. */
async function lastKnown(operation: Operation): Promise<Map<string, Entry>> {
  const [newest] = operation.history.newestCheckpoints(1)
  const snapshot = newest && (await loadSnapshot(newest, operation).catch(() => undefined))
  return byPath(snapshot?.entries ?? [])
}

async function read(path: string, operation: Operation, keep: boolean): Promise<Entry | 'gone' | 'unreadable'> {
  for (let attempt = 1; ; attempt++) {
    const openedAt = Date.now()
    let file: OpenFile
    try {
      file = await operation.files.open(operation.call, path, { isInput: false })
    } catch (error) {
      if (error instanceof HostError && error.code === 'not_found') return 'gone'
      if (error instanceof HostError && error.code === 'denied') return 'unreadable'
      throw error
    }
    try {
      const sha256 = await checksumOf(file, operation, keep)
      const { stats } = file
      return {
        path,
        sha256,
        size: stats.size,
        mode: stats.mode & 0o777,
        stamp: isSettled(stats, openedAt) ? stampOf(stats) : null,
      }
    } catch (error) {
      if (!(error instanceof HostError && error.code === 'conflict') || attempt === attempts) throw error
    } finally {
      await file.handle.close()
    }
  }
}

/** With `keep`, it copies the file too. It throws if the file has changed since it was opened. */
export async function checksumOf(file: OpenFile, { call, copies }: Operation, keep: boolean): Promise<string> {
  async function* content(): AsyncGenerator<Uint8Array> {
    yield* chunksOf(file.handle, file.stats.size, chunkBytes)
    await requireSteady(file)
  }
  return keep ? copies.put(content(), call.signal) : (await digestOf(content(), { signal: call.signal })).sha256
}

export async function requireSteady({ path, handle, stats }: OpenFile): Promise<void> {
  if (stampOf(await handle.stat()) !== stampOf(stats)) throw changing(path)
}

export function changing(path: string): HostError {
  return new HostError(
    'conflict',
    `"${path}" changed while it was being copied. Stop whatever writes it, and try again.`,
  )
}

/** Two writes can share a time stamp if they come within one tick, and some file systems tick every two seconds. */
function isSettled({ ctimeMs }: Stats, now: number): boolean {
  return now - ctimeMs > (ctimeMs % 1000 === 0 ? 2100 : 100)
}
