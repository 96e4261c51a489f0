// The files that a session's cells wrote.

import { closeSync, createReadStream, fstatSync } from 'node:fs'
import { resolve } from 'node:path'
import { atUsedPath } from 'labhost/plugins/files/contract'
import { type CellUse, contentPart, fileStamp, sizeIn, stampIn } from 'labhost/plugins/provenance/contract'
import { digestOf } from '#lib/hash'
import { openFile } from '#lib/no-follow/file'
import { orElse } from '#lib/or-else'
import type { Call, HostAccess } from '#sdk'
import type { Output } from '../format.ts'
import type { Context } from '../needs.ts'
import { allOf } from '../store.ts'
import type { History } from './history.ts'

/** `isThere` says that the file still has these bytes. */
export type Written = Output & { isThere: boolean }

/** Each file as each cell left it. A file that was gone before it had a checksum, as temporary ones are, is not among them. */
export async function writtenBy({ db, host, needs }: Context, call: Call, history: History): Promise<Written[]> {
  const { session } = call
  const finished = new Set(history.cellsOf(session.id).map(({ cell_id }) => cell_id))
  const writes =
    history.slice?.writes ?? needs.provenance.writes(session.id).filter(({ cell_id }) => finished.has(cell_id))
  const isOwn = (write: CellUse): boolean => write.is_certain || needs.provenance.isMadeByCells(write)
  const lastInCell = [
    ...new Map(writes.filter(isOwn).map((write) => [`${write.cell_id} ${write.path}`, write])).values(),
  ]
  const finals = new Map(lastInCell.map((write) => [write.path, write]))
  const keyOf = ({ path, stamp }: { path: string; stamp: string | null }): string =>
    `${contentPart(stamp ?? '')} ${path}`
  const saved = (needs.artifacts?.list(session) ?? []).map(({ path, stamp, checksum }) => ({
    path: path ?? '',
    stamp,
    sha256: checksum,
  }))
  const known = new Map([...saved, ...allOf(db, session, 'written').flat()].map((file) => [keyOf(file), file.sha256]))

  const written: Written[] = []
  const stamps = await Promise.all(lastInCell.map(({ path }) => stampIn(host, session, path)))
  for (const [index, write] of lastInCell.entries()) {
    const { path, cell_id } = write
    const stamp = stamps[index] ?? null
    const isThere = keyOf({ path, stamp }) === keyOf(write)
    const sha256 = known.get(keyOf(write)) ?? (isThere ? await checksumAsSeen(host, call, write) : undefined)
    const is_final = finals.get(path) === write
    if (!sha256 && !(is_final && stamp)) continue
    const steps = history.stepsOf(cell_id)
    const step = steps.findLast(({ id }) => id === write.step)
    const code = step?.code ?? steps.find(({ id }) => id === step?.part_of)?.code ?? null
    written.push({ path, sha256: sha256 ?? null, bytes: sizeIn(write.stamp), cell_id, code, is_final, isThere })
  }
  return written
}

/**
 * Undefined unless the file is as the cell saw it. This needs no mount, so that mounted data can be cited by any export.
 * Only a kernel that could open the file knows its stamp.
 */
export async function checksumAsSeen(
  host: HostAccess,
  { session, signal }: Call,
  { path, stamp }: CellUse,
): Promise<string | undefined> {
  const isSeen = (now: string): boolean => stamp !== null && contentPart(now) === contentPart(stamp)
  if (session.remote)
    return atUsedPath(host, session, path, async (disk, place) => {
      const { handle, stats, digest, ...opened } = await disk.open(place)
      try {
        const found = stats.isFile() && isSeen(opened.stamp) ? await digest() : undefined
        return isSeen(fileStamp(await handle.stat({ bigint: true }))) ? found?.sha256 : undefined
      } finally {
        await handle.close()
      }
    })
  const file = orElse(() => openFile(resolve(session.workspace, path)))
  if (!file) return undefined
  const isSame = (): boolean => isSeen(fileStamp(fstatSync(file.descriptor, { bigint: true })))
  try {
    if (!file.stats.isFile() || !isSame()) return undefined
    const chunks = createReadStream('', { fd: file.descriptor, autoClose: false, highWaterMark: 2 ** 20 })
    const { sha256 } = await digestOf(chunks.iterator({ destroyOnReturn: false }), { signal })
    return isSame() ? sha256 : undefined
  } finally {
    closeSync(file.descriptor)
  }
}
