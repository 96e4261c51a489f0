import { isUtf8 } from 'node:buffer'
import { hash } from 'node:crypto'
import { and, desc, eq, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import type { Database, Session } from '#sdk'
import { digestOf, type Files, type SkillSource } from './sources/source.ts'
import { blobs, versionFiles, versions } from './tables.ts'

export type StoredVersion = typeof versions.$inferSelect
type Authorship = Pick<StoredVersion, 'action' | 'user' | 'session_id'>

/** The versions of one skill in one source. */
export class History {
  readonly #db: Database
  readonly #skill: Pick<StoredVersion, 'scope' | 'owner' | 'name'>

  constructor(db: Database, { origin, owner }: SkillSource, name: string) {
    this.#db = db
    this.#skill = { scope: origin, owner, name }
  }

  /** Returns the new version's id. */
  add(files: Files, authorship: Authorship): string {
    const version_id = newId('skv')
    const row = { ...this.#skill, ...authorship, version_id, digest: digestOf(files), created_at: Date.now() }
    this.#db.transaction(() => {
      this.#db.insert(versions).values(row).run()
      storeFiles(this.#db, version_id, files)
    })
    return version_id
  }

  /** Newest first. */
  list(limit: number, { version_id, digest }: Partial<StoredVersion> = {}): StoredVersion[] {
    const conditions = and(
      eq(versions.scope, this.#skill.scope),
      eq(versions.owner, this.#skill.owner),
      eq(versions.name, this.#skill.name),
      version_id === undefined ? undefined : eq(versions.version_id, version_id),
      digest === undefined ? undefined : eq(versions.digest, digest),
    )
    return this.#db.select().from(versions).where(conditions).orderBy(desc(sql`rowid`)).limit(limit).all()
  }

  /** The newest version that has exactly these files. */
  holding(files: Files): string | undefined {
    return this.list(1, { digest: digestOf(files) })[0]?.version_id
  }
}

export function filesOf(db: Database, version_id: string, onlyPath?: string): Files {
  const rows = db
    .select({ path: versionFiles.path, executable: versionFiles.executable, bytes: blobs.bytes })
    .from(versionFiles)
    .innerJoin(blobs, eq(blobs.sha256, versionFiles.sha256))
    .where(and(eq(versionFiles.version_id, version_id), onlyPath ? eq(versionFiles.path, onlyPath) : undefined))
    .all()
  return new Map(rows.map(({ path, ...file }) => [path, file]))
}

/** A file of a version that held a secret. */
export interface Masked extends Pick<StoredVersion, 'scope' | 'name'> {
  path: string
  before: Buffer
  after: Buffer
}

/** The one change that a version can undergo: a value in it has turned out to be a secret. */
export function maskVersions(db: Database, session: Session, mask: (text: string) => string): Masked[] {
  const written = db
    .select({
      version_id: versions.version_id,
      scope: versions.scope,
      name: versions.name,
      path: versionFiles.path,
      sha256: versionFiles.sha256,
    })
    .from(versions)
    .innerJoin(versionFiles, eq(versionFiles.version_id, versions.version_id))
    .where(eq(versions.session_id, session.id))
    .all()
  // Most files are shared by many versions, and need to be read only once.
  const clean = new Set<string>()
  const changes: Masked[] = []
  for (const { version_id, scope, name, path, sha256 } of written) {
    if (clean.has(sha256)) continue
    const file = filesOf(db, version_id, path).get(path)
    const masked = file && isUtf8(file.bytes) ? Buffer.from(mask(file.bytes.toString())) : undefined
    if (!file || !masked || masked.equals(file.bytes)) {
      clean.add(sha256)
      continue
    }
    rewrite(db, version_id, new Map(filesOf(db, version_id)).set(path, { ...file, bytes: masked }))
    changes.push({ scope, name, path, before: file.bytes, after: masked })
  }
  return changes
}

function rewrite(db: Database, version_id: string, files: Files): void {
  const digest = digestOf(files)
  db.transaction(() => {
    db.delete(versionFiles).where(eq(versionFiles.version_id, version_id)).run()
    storeFiles(db, version_id, files)
    db.update(versions).set({ digest }).where(eq(versions.version_id, version_id)).run()
  })
}

function storeFiles(db: Database, version_id: string, files: Files): void {
  for (const [path, { bytes, executable }] of files) {
    const sha256 = hash('sha256', bytes)
    db.insert(blobs).values({ sha256, bytes }).onConflictDoNothing().run()
    db.insert(versionFiles).values({ version_id, path, sha256, executable }).run()
  }
}
