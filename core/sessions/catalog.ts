import { realpathSync } from 'node:fs'
import { join } from 'node:path'
import { and, desc, eq, sql } from 'drizzle-orm'
import { makeFolder } from '#lib/sync'
import { clip } from '#lib/wording'
import {
  HostError,
  messageOf,
  type Principal,
  type Session,
  type SessionSummary,
  type Settings,
  workspaceOf,
} from '#sdk'
import type { Team } from '../identity/team.ts'
import type { Store } from '../store/open.ts'
import { deletedSessions, sessions } from '../store/tables.ts'
import type { Processes } from './processes.ts'

/** The parts of the data folder that have a folder for each session. */
export const sessionFolders = { storage: 'sessions', workspace: 'workspaces' }

export type Row = typeof sessions.$inferSelect

/** The stored sessions, and where their folders are. Looking one up takes it from no process. */
export class Catalog {
  readonly #db: Store
  readonly #settings: Settings
  readonly #processes: Processes
  readonly #team: Team

  constructor(db: Store, settings: Settings, processes: Processes, team: Team) {
    this.#db = db
    this.#settings = settings
    this.#processes = processes
    this.#team = team
  }

  /** Looks a session up by id or name, whoever holds it. */
  find(who: Principal, idOrName: string): Session {
    return this.toSession(this.row(who, idOrName))
  }

  list(who: Principal): SessionSummary[] {
    const rows = this.#db.select().from(sessions).orderBy(desc(sql`rowid`)).all()
    return rows.filter((row) => this.#team.reaches(who, row)).map((row) => this.toSummary(row))
  }

  /** The ids of the sessions, deleted ones too, that have or had this user or this name. */
  everWith(key: 'user' | 'name', value: string): string[] {
    return [sessions, deletedSessions].flatMap((table) =>
      this.#db
        .select({ id: table.id })
        .from(table)
        .where(eq(table[key], value))
        .all()
        .map(({ id }) => id),
    )
  }

  /** A workspace that the user named is theirs, and is never among these. */
  ownFolders(id: string): string[] {
    return [this.#storageDir(id), this.#ownWorkspace(id)]
  }

  /** Another session that was given this one's own workspace, or a part of it, to work in. */
  guestOf(id: string): string | undefined {
    const isInside = sql`instr(${sessions.workspace} || '/', ${`${this.#ownWorkspace(id)}/`}) = 1`
    return this.#db.select().from(sessions).where(isInside).get()?.id
  }

  row(who: Principal, idOrName: string): Row {
    const byId = this.#db.select().from(sessions).where(eq(sessions.id, idOrName)).get()
    if (byId && this.#team.reaches(who, byId)) return byId
    const named = this.named(who.user, idOrName).filter((row) => this.#team.reaches(who, row))
    const row = named.length === 1 ? named[0] : named.find(({ project }) => project === this.defaultProject(who))
    if (row) return row
    if (named.length === 0) throw missing(idOrName)
    const ids = named.map(({ id }) => id).join(', ')
    throw new HostError('conflict', `Several projects have a session named "${idOrName}". Use its id: ${ids}.`)
  }

  named(user: string, name: string): Row[] {
    return this.#db
      .select()
      .from(sessions)
      .where(and(eq(sessions.name, name), eq(sessions.user, user)))
      .all()
  }

  defaultProject(who: Principal): string {
    return this.#team.defaultProject(who) ?? ((!this.#settings.serving && this.sharedWorkspace()) || 'default')
  }

  toSession(row: Omit<Row, 'owner' | 'created_at' | 'had_client'>): Session {
    const { id, name, project, user, mode, remote } = row
    const folders = { workspace: row.workspace ?? this.#ownWorkspace(id), storageDir: this.#storageDir(id) }
    return { id, name, project, user, mode, ...folders, ...(remote && { remote }) }
  }

  toSummary({ had_client: _, remote, ...row }: Row): SessionSummary {
    const owner = row.owner && this.#processes.isAlive(row.owner) ? this.#processes.describe(row.owner) : null
    return {
      ...row,
      workspace: workspaceOf(this.toSession({ ...row, remote })),
      target: remote?.target ?? null,
      owner,
    }
  }

  sharedWorkspace(): string | null {
    return this.#settings.workspace && makeWorkspace(this.#settings.workspace)
  }

  #storageDir(id: string): string {
    return join(this.#settings.dataDir, sessionFolders.storage, id)
  }

  #ownWorkspace(id: string): string {
    return join(this.#settings.dataDir, sessionFolders.workspace, id)
  }
}

export function makeWorkspace(folder: string): string {
  try {
    makeFolder(folder)
    return realpathSync(folder)
  } catch (error) {
    throw new HostError(
      'unavailable',
      `Cannot use ${folder} as the workspace: ${messageOf(error)}. Choose another with --workspace.`,
    )
  }
}

export function missing(idOrName: string): HostError {
  return new HostError(
    'not_found',
    `No session has the id or name "${clip(idOrName, 100)}". List the sessions, or open a new one.`,
  )
}
