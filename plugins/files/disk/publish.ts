import { createHash } from 'node:crypto'
import { closeSync, constants, type Stats } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import { dirname } from 'node:path'
import { syncToDisk } from '#lib/sync'
import type { Call } from '#sdk'
import { noteApproved } from '../autorun/approved.ts'
import type { WriteOptions, Written } from '../contract.ts'
import { errnoOf } from '../rules/paths.ts'
import { type Disk, type Place, requirePlainFile } from './disk.ts'
import { noteDraft } from './drafts.ts'
import { explain, explaining, refusal } from './failures.ts'
import type { At, System } from './system.ts'

const { O_WRONLY, O_CREAT, O_EXCL, O_NOFOLLOW } = constants
const longestName = 255

interface Publication extends WriteOptions {
  content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>
  call: Pick<Call, 'session' | 'signal' | 'track'>
  /** The file as it was when `content` was derived from it. If it has changed since, the write fails. */
  basedOn?: Stats
  /** Runs when the content is on disk, and throws to stop it from being published. */
  confirm?(): Promise<unknown>
}

/** Writes a draft, and gives it the place's name in one step. Missing folders are made only then. */
export async function publish(disk: Disk, place: Place, publication: Publication): Promise<Written> {
  const note = explaining(place.name, () => noteDraft(publication.call.session, place.path))
  const written = await publishAs(note.name, disk, place, publication).finally(note.forget)
  publication.call.track?.file(written)
  return written
}

async function publishAs(
  draftName: string,
  disk: Disk,
  place: Place & { isAutorun?: boolean },
  publication: Publication,
): Promise<Written> {
  const { system } = disk
  const { exclusive, confirm } = publication
  const { signal } = publication.call
  const replaced = explaining(place.name, () => findReplaced(disk, place, publication))
  const mode = publication.mode ?? replaced?.mode
  const folder = explaining(place.name, () => disk.pin(place.root, dirname(place.path), 'stop'))
  const draft: At = [folder, draftName]
  try {
    const descriptor = explaining(place.name, () =>
      system.open(draft, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, mode === undefined ? 0o666 : 0o600),
    )
    const handle = await disk.toHandle(descriptor, O_WRONLY)
    const filled = await untilAborted(signal, fill(handle, place, publication, mode)).finally(() => handle.close())
    await confirm?.()
    signal.throwIfAborted()
    if (place.isAutorun) noteApproved(place.path, filled.sha256)
    explaining(place.name, () => {
      findReplaced(disk, place, publication)
      disk.at(place, (at) => giveName(system, draft, at, exclusive), 'make')
    })
    return { path: place.name, ...filled }
  } finally {
    discard(disk, draft)
    closeSync(folder)
  }
}

function giveName(system: System, draft: At, name: At, exclusive = false): void {
  if (exclusive) renameIfFree(system, draft, name)
  else system.rename(draft, name)
  syncToDisk(name[0])
}

function renameIfFree(system: System, draft: At, name: At): void {
  try {
    // Unlike a rename, a link fails if the name is taken.
    system.link(draft, name)
    system.unlink(draft)
  } catch (error) {
    // exFAT, SMB and many FUSE mounts have no hard links, so there an empty file claims the name.
    if (!['EPERM', 'ENOTSUP', 'ENOSYS'].includes(errnoOf(error) ?? '')) throw error
    closeSync(system.open(name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, 0o600))
    system.rename(draft, name)
  }
}

/** The file that is in the way, if there is one and it may be replaced. */
function findReplaced(disk: Disk, place: Place, { exclusive, basedOn }: Publication): Stats | undefined {
  if (place.path.split('/').some((name) => Buffer.byteLength(name) > longestName))
    throw explain({ code: 'ENAMETOOLONG' }, place.name)
  let stats: Stats | undefined
  try {
    stats = disk.at(place, (at) => disk.system.stat(at))
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error
  }
  if (stats && exclusive) throw explain({ code: 'EEXIST' }, place.name)
  if (stats) requirePlainFile(stats, place.name)
  if (basedOn && (['ino', 'size', 'ctimeMs'] as const).some((key) => stats?.[key] !== basedOn[key]))
    throw refusal('conflict', place.name, 'was changed by something else during the edit. Read it, and try again.')
  return stats
}

async function fill(
  handle: FileHandle,
  place: Place,
  { content }: Publication,
  mode: number | undefined,
): Promise<Omit<Written, 'path'>> {
  // Only the disk's errors are reworded. Those of the content's source are its own to explain.
  const reword = (error: unknown): never => {
    throw explain(error, place.name)
  }
  const digest = createHash('sha256')
  let bytes = 0
  for await (const chunk of content) {
    digest.update(chunk)
    bytes += chunk.byteLength
    await handle.writeFile(chunk).catch(reword)
  }
  if (mode !== undefined) await handle.chmod(mode & 0o777).catch(reword)
  await handle.sync().catch(reword)
  return { bytes, sha256: digest.digest('hex') }
}

/** A source that has stalled must not keep its draft alive. */
function untilAborted<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}

function discard({ system }: Disk, draft: At): void {
  try {
    system.unlink(draft)
  } catch {
    // It has been published, or was never made.
  }
}
