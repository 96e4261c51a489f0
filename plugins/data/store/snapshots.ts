import { Blobs, type Draft, type StoredBlob } from 'labhost/plugins/blobs/contract'
import { describeErrno } from '#lib/errno'
import type { Chunks } from '#lib/hash'
import { type Call, HostError, messageOf, type Session } from '#sdk'
import type { VersionRow } from '../tables.ts'

/** The frozen bytes of a session's versions. */
export function snapshotsOf(session: Session): Blobs {
  return new Blobs(session, 'snapshots')
}

/** The version may be another session's. */
export function snapshotOf(session: Session, version: VersionRow): StoredBlob {
  const { version_id, session_id, checksum, size_bytes, has_snapshot } = version
  if (!has_snapshot) {
    throw new HostError(
      'unavailable',
      `Only the checksum of ${version_id} was recorded, and not its bytes. save_artifact keeps both.`,
    )
  }
  const damaged = (how: string): HostError =>
    new HostError(
      'failed',
      `The snapshot of ${version_id} ${how}. Saving the same bytes again in its session repairs it.`,
    )
  return snapshotsOf(session).inSession(session_id).get({ sha256: checksum, bytes: size_bytes, damaged })
}

/** The draft is removed when `work` ends, unless that has moved it. */
export async function withDraft<Result>(
  { session, signal }: Call,
  chunks: Chunks,
  work: (draft: Draft) => Promise<Result>,
): Promise<Result> {
  const draft = snapshotsOf(session).draft()
  try {
    await draft.fill(chunks, signal, failToStore)
    return await work(draft)
  } finally {
    await draft.discard()
  }
}

export function failToStore(error: unknown): never {
  if (error instanceof HostError) throw error
  throw new HostError(
    'unavailable',
    `Nothing was saved, because the data folder could not be written: ${describeErrno(error) ?? messageOf(error)}. ` +
      'An operator can free space there, or delete old sessions.',
    { cause: error },
  )
}
