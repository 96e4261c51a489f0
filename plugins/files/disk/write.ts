import { constants, type Stats } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import { dirname } from 'node:path'
import { untilAborted } from '#lib/abort'
import { attempt, errnoOf } from '#lib/errno'
import { type Chunks, type Digest, digestOf, Hasher } from '#lib/hash'
import { toHandle } from '#lib/no-follow/file'
import type { Folder } from '#lib/no-follow/folder'
import { type Call, HostError } from '#sdk'
import { noteApproved } from '../autorun/approved.ts'
import type { WriteOptions, Written } from '../contract.ts'
import type { Admitted } from '../rules/path-rules.ts'
import { type Disk, type ResolvedPath, requirePlainFile } from './disk.ts'
import { noteDraft } from './drafts.ts'
import { explain, explaining, refusal } from './failures.ts'

const longestName = 255
/** So much is read even of content that must differ, since an error page has the better explanation. */
const alwaysReadBytes = 2 ** 20

export const differs = 'already exists, with other content. Choose another path, or pass overwrite=True.'

export interface Write extends WriteOptions {
  content: Chunks
  call: Pick<Call, 'session' | 'signal' | 'track'>
  /** The file as it was when `content` was derived from it. If it has changed since, the write fails. */
  basedOn?: { stats: Stats; stamp: string | null }
  /** Runs when the content is on disk, and throws to stop it from getting its name. */
  confirm?(): Promise<unknown>
}

/** The file appears whole, with any missing folders, or nothing changes. */
export async function writeAtomically(disk: Disk, target: Admitted, write: Write): Promise<Written> {
  const save = write.overwrite === false && !write.exclusive ? saveUnlessDifferent : saveThroughDraft
  const written = { path: target.name, ...(await save(disk, target, write)) }
  write.call.track?.file(written)
  return written
}

/** Saves only under a free name. A file that has the name, or takes it meanwhile, must hold the same bytes. */
async function saveUnlessDifferent(disk: Disk, target: Admitted, write: Write): Promise<Digest> {
  const inTheWay = (): HostError => refusal('conflict', target.name, differs)
  const hasher = new Hasher()
  const content = hasher.through(write.content)
  try {
    return await saveThroughDraft(disk, target, { ...write, content, exclusive: true })
  } catch (error) {
    if (!(error instanceof HostError && error.code === 'conflict')) throw error
  }
  const maxBytes = Math.max(disk.stat(target).size, alwaysReadBytes)
  for await (const _ of content) {
    if (hasher.bytes > maxBytes) throw inTheWay()
    write.call.signal.throwIfAborted()
  }
  await write.confirm?.()
  if (hasher.bytes !== disk.stat(target).size) throw inTheWay()
  const existing = await digestOf((await toHandle(disk.open(target).descriptor)).createReadStream())
  if (existing.sha256 !== hasher.digest().sha256) throw inTheWay()
  return existing
}

/** Fills a draft, and gives it the name in one step. Missing folders are made only then. */
async function saveThroughDraft(disk: Disk, target: Admitted, write: Write): Promise<Digest> {
  const { signal, session } = write.call
  const onDisk = <Value>(work: () => Value): Value => explaining(target.name, work)
  const replaced = onDisk(() => findReplaced(disk, target, write))
  const mode = write.mode ?? replaced?.mode
  const draft = onDisk(() => noteDraft(session, target.path))
  let folder: Folder | undefined
  try {
    const nearest = onDisk(() => disk.openFolder(target.root, dirname(target.path), 'stop'))
    folder = nearest
    const descriptor = onDisk(() => nearest.create(draft.name, mode === undefined ? 0o666 : 0o600))
    const handle = await toHandle(descriptor, constants.O_WRONLY)
    // A source that has stalled must not keep its draft alive.
    const digest = await untilAborted(signal, fill(handle, target, write.content, mode)).finally(() => handle.close())
    await write.confirm?.()
    signal.throwIfAborted()
    if (target.isAutorun) noteApproved(target.path, digest.sha256)
    onDisk(() => {
      findReplaced(disk, target, write)
      disk.at(target, (to, name) => nearest[write.exclusive ? 'renameIfFree' : 'rename'](draft.name, name, to), 'make')
    })
    return digest
  } finally {
    // By now it has its name, was never made, or is not wanted.
    folder?.use((nearest) => attempt(() => nearest.unlink(draft.name)))
    draft.forget()
  }
}

/** The file that is in the way, if there is one and it may be replaced. */
function findReplaced(disk: Disk, target: ResolvedPath, { exclusive, basedOn }: Write): Stats | undefined {
  if (target.path.split('/').some((name) => Buffer.byteLength(name) > longestName))
    throw explain({ code: 'ENAMETOOLONG' }, target.name)
  let stats: Stats | undefined
  try {
    stats = disk.at(target, (folder, name) => folder.stat(name))
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error
  }
  if (stats && exclusive) throw explain({ code: 'EEXIST' }, target.name)
  if (stats) requirePlainFile(stats, target.name)
  if (basedOn && (['ino', 'size', 'ctimeMs'] as const).some((key) => stats?.[key] !== basedOn.stats[key]))
    throw refusal('conflict', target.name, 'was changed by something else during the edit. Read it, and try again.')
  return stats
}

async function fill(
  handle: FileHandle,
  target: ResolvedPath,
  content: Chunks,
  mode: number | undefined,
): Promise<Digest> {
  // Only the disk's errors are reworded. Those of the content's source are its own to explain.
  const reword = (error: unknown): never => {
    throw explain(error, target.name)
  }
  const digest = await digestOf(content, { write: (chunk) => handle.writeFile(chunk).catch(reword) })
  if (mode !== undefined) await handle.chmod(mode & 0o777).catch(reword)
  await handle.sync().catch(reword)
  return digest
}
