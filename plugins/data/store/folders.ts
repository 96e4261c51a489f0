import { dirname, join } from 'node:path'
import type { Session } from '#sdk'

/** Snapshots lie with the session that saved them, each named by its checksum, and so go when it goes. */
export function snapshotFolder(session: Session, ownerId: string = session.id): string {
  return join(dirname(session.storageDir), ownerId, 'snapshots')
}

/** Files that are still being written. No kernel can see them. */
export function draftFolder({ storageDir }: Session): string {
  return join(storageDir, 'drafts')
}
