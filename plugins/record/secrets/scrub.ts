import type { Database, Session } from '#sdk'
import { tapeBlobs } from '../store.ts'
import { type Mask, SecretScanner } from './scanner.ts'
import { noteSecretLearnt } from './verdicts.ts'

/** A key may be read from a file, or sent, before the host is told that it is one. */
export function scrubTape({ db, session, mask }: { db: Database; session: Session; mask: Mask }): void {
  // This cannot wait for archives to be unpacked, so those are searched when the cell or call ends.
  tapeBlobs(session).removeIf((chunks) => {
    const scanner = new SecretScanner(mask)
    for (const chunk of chunks) scanner.add(chunk)
    return scanner.found
  })
  noteSecretLearnt(db, session)
}
