import type { Assessment, Call, Database, Frame, Session, Settings } from '#sdk'
import type { Limits } from './options.ts'
import { bundledShelf } from './shelves/bundled-shelf.ts'
import { DraftShelf } from './shelves/draft-shelf.ts'
import { FolderShelf } from './shelves/folder-shelf.ts'
import { personalLocation, projectLocation } from './shelves/locations.ts'
import { View } from './view.ts'

interface Shelves {
  draft: DraftShelf
  project: FolderShelf
  personal: FolderShelf
}

/** Finds each session's skills. Nothing is cached, so a change made by hand shows at the next call. */
export class Library {
  readonly db: Database
  readonly settings: Settings
  readonly limits: Limits

  constructor(db: Database, settings: Settings, limits: Limits) {
    this.db = db
    this.settings = settings
    this.limits = limits
  }

  shelves(session: Session): Shelves {
    return {
      draft: new DraftShelf(this.db, session),
      project: new FolderShelf(projectLocation(this.settings, session), this.limits),
      personal: new FolderShelf(personalLocation(this.settings, session.user), this.limits),
    }
  }

  view({ frame, session }: { frame: Frame; session: Session }): View {
    const { draft, project, personal } = this.shelves(session)
    return new View([bundledShelf, draft, project, personal], (name) => frame.allows('skills', name), this.limits)
  }

  /** For a call whose answer could be another if every scope were readable. */
  viewWithNotices(call: Call): View {
    const view = this.view(call)
    for (const { name, origin, reason } of view.skipped)
      if (name === null) call.notice('skills_skipped', `The ${origin} skills were left out. ${reason}`)
    return view
  }

  /** A guard. Rules name skills, so another spelling of a name must not get past one. */
  readonly byTrueName = ({ name }: { name: string }, call: Call): Assessment => ({
    target: this.view(call).entry(name)?.name ?? name,
  })

  requireAllowed(call: Call, name: string): void {
    if (!call.frame.allows('skills', name)) throw this.view(call).missing(name)
  }
}
