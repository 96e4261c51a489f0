import { randomUUID } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { makeFolder } from '#lib/sync'
import type { Session } from '#sdk'

interface DraftNote {
  name: string
  forget(): void
}

/** Names a draft of `path`, and notes it with the session, since a host that is killed cannot remove it. */
export function noteDraft(session: Session, path: string): DraftNote {
  const name = `.labhost-${randomUUID()}.tmp`
  const note = join(notesOf(session), name)
  makeFolder(dirname(note))
  writeFileSync(note, path)
  return { name, forget: () => rmSync(note, { force: true }) }
}

export function removeAbandonedDrafts(session: Session): void {
  const notes = notesOf(session)
  for (const name of existsSync(notes) ? readdirSync(notes) : []) {
    // A draft lies in the nearest folder that was there when it was begun.
    for (let path = readFileSync(join(notes, name), 'utf8'); path !== dirname(path); path = dirname(path)) {
      const draft = join(dirname(path), name)
      if (existsSync(draft)) rmSync(draft)
    }
    rmSync(join(notes, name))
  }
}

function notesOf({ storageDir }: Session): string {
  return join(storageDir, 'files', 'drafts')
}
