import type { Assessment, Call, Database, Frame, Session, Settings } from '#sdk'
import type { Limits } from './options.ts'
import { bundledSource } from './sources/bundled.ts'
import { DraftSource } from './sources/drafts.ts'
import { FolderSource } from './sources/folder.ts'
import { personalLocation, projectLocation } from './sources/locations.ts'
import { VisibleSkills } from './visible.ts'

interface Sources {
  draft: DraftSource
  project: FolderSource
  personal: FolderSource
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

  sources(session: Session): Sources {
    return {
      draft: new DraftSource(this.db, session),
      project: new FolderSource(projectLocation(this.settings, session), this.limits),
      personal: new FolderSource(personalLocation(this.settings, session.user), this.limits),
    }
  }

  visible({ frame, session }: { frame: Frame; session: Session }): VisibleSkills {
    const { draft, project, personal } = this.sources(session)
    return new VisibleSkills(
      [bundledSource, draft, project, personal],
      (name) => frame.allows('skills', name),
      this.limits,
    )
  }

  /** For a call whose answer could be another if every scope were readable. */
  visibleWithNotices(call: Call): VisibleSkills {
    const visible = this.visible(call)
    for (const { name, origin, reason } of visible.skipped)
      if (name === null) call.notice('skills_skipped', `The ${origin} skills were left out. ${reason}`)
    return visible
  }

  /** A guard. Rules name skills, so another spelling of a name must not get past one. */
  readonly byTrueName = ({ name }: { name: string }, call: Call): Assessment => ({
    target: this.visible(call).entry(name)?.name ?? name,
  })

  requireAllowed(call: Call, name: string): void {
    if (!call.frame.allows('skills', name)) throw this.visible(call).missing(name)
  }
}
