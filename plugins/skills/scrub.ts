import { orElse } from '#lib/or-else'
import type { Database, Session, Settings } from '#sdk'
import type { Limits } from './options.ts'
import { FolderSource } from './sources/folder.ts'
import { personalLocation, projectLocation } from './sources/locations.ts'
import { maskVersions } from './versions.ts'

interface Scrubbing {
  db: Database
  session: Session
  settings: Settings
  options: Limits
  mask(text: string): string
}

/** Masks a secret in the versions that a session wrote, and in the folders that it published them to. */
export function scrub({ db, session, settings, options, mask }: Scrubbing): void {
  for (const { scope, name, path, before, after } of maskVersions(db, session, mask)) {
    if (scope === 'draft') continue
    const location = scope === 'project' ? projectLocation(settings, session) : personalLocation(settings, session.user)
    // A folder that someone has since replaced with a link must not stop the masking of all else.
    orElse(() => new FolderSource(location, options).amend(name, path, before, after))
  }
}
