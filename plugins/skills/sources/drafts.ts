import { and, eq } from 'drizzle-orm'
import type { Database, Session } from '#sdk'
import { drafts } from '../tables.ts'
import { filesOf } from '../versions.ts'
import type { Contents, SkillSource } from './source.ts'

/** One session's drafts. Each is the version in the store that was activated last. */
export class DraftSource implements SkillSource {
  readonly origin = 'draft'
  readonly owner: string
  readonly #db: Database

  constructor(db: Database, session: Session) {
    this.owner = session.id
    this.#db = db
  }

  names(): string[] {
    const rows = this.#db.select().from(drafts).where(eq(drafts.session_id, this.owner)).orderBy(drafts.name).all()
    return rows.map(({ name }) => name)
  }

  read(name: string, path: string): Buffer | undefined {
    return filesOf(this.#db, this.versionOf(name) ?? '', path).get(path)?.bytes
  }

  contents(name: string): Contents {
    return { files: filesOf(this.#db, this.versionOf(name) ?? ''), omitted: [] }
  }

  versionOf(name: string): string | undefined {
    return this.#db.select().from(drafts).where(this.#named(name)).get()?.version_id
  }

  activate(name: string, version_id: string): void {
    this.#db
      .insert(drafts)
      .values({ session_id: this.owner, name, version_id })
      .onConflictDoUpdate({ target: [drafts.session_id, drafts.name], set: { version_id } })
      .run()
  }

  /** Its versions stay. */
  close(name: string): void {
    this.#db.delete(drafts).where(this.#named(name)).run()
  }

  #named(name: string): ReturnType<typeof and> {
    return and(eq(drafts.session_id, this.owner), eq(drafts.name, name))
  }
}
