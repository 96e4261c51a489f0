import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { syncToDisk } from '#lib/sync'

/** 0.1.0 kept each of these straight in the session's folder. */
const collections = ['snapshots', 'checkpoints', 'tape']

/** Each folder moves whole, by one rename. So no byte is copied, and wherever this stops it can begin again. */
export function moveIntoBlobs(dataDir: string): void {
  const sessions = join(dataDir, 'sessions')
  for (const id of existsSync(sessions) ? readdirSync(sessions) : []) {
    const [session, blobs] = [join(sessions, id), join(sessions, id, 'blobs')]
    const drafts = join(session, 'drafts')
    if (existsSync(drafts)) rmSync(drafts, { recursive: true })
    for (const name of collections.filter((each) => existsSync(join(session, each)))) {
      mkdirSync(blobs, { recursive: true, mode: 0o700 })
      renameSync(join(session, name), join(blobs, name))
    }
    // Even with nothing left to move, since the last attempt may have been killed just before this.
    if (existsSync(blobs)) syncToDisk(blobs, session)
  }
}
