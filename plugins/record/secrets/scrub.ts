import { closeSync, openSync, readSync } from 'node:fs'
import { join } from 'node:path'
import { eq } from 'drizzle-orm'
import { stringifyJson } from '#lib/json'
import type { Database, Session } from '#sdk'
import { entryAt, entryIds } from '../store.ts'
import { entries } from '../tables.ts'
import { blobFolder, namesOnTape, removeBlob } from '../taping/drafts.ts'
import { type Mask, SecretScanner } from './scanner.ts'
import { noteSecretLearnt } from './verdicts.ts'

interface Scrubbing {
  db: Database
  session: Session
  mask<Value>(value: Value): Value
}

/** A key may be read from a file, or sent, before the host is told that it is one. */
export function scrubTape({ db, session, mask }: Scrubbing): void {
  for (const id of entryIds(db, session)) {
    const before = entryAt(db, id)
    const body = mask(before)
    if (stringifyJson(body) !== stringifyJson(before)) db.update(entries).set({ body }).where(eq(entries.id, id)).run()
  }
  // This cannot wait for archives to be unpacked, so those are searched when the cell or call ends.
  for (const name of namesOnTape(session))
    if (fileHoldsSecret(join(blobFolder(session), name), mask)) removeBlob(session, name)
  noteSecretLearnt(db, session)
}

function fileHoldsSecret(file: string, mask: Mask): boolean {
  const scanner = new SecretScanner(mask)
  const chunk = Buffer.allocUnsafe(2 ** 20)
  const descriptor = openSync(file, 'r')
  try {
    for (let size = readSync(descriptor, chunk); size > 0; size = readSync(descriptor, chunk))
      scanner.add(chunk.subarray(0, size))
    return scanner.found
  } finally {
    closeSync(descriptor)
  }
}
