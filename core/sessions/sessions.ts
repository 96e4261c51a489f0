import { eq, isNotNull } from 'drizzle-orm'
import { clip } from '#lib/wording'
import {
  HostError,
  type Listener,
  type Notice,
  type Principal,
  type Remote,
  type Reservation,
  type Session,
  type SessionRequest,
  type SessionSummary,
  type Settings,
} from '#sdk'
import { localOperator, localUser, type Team } from '../identity/team.ts'
import type { Store } from '../store/open.ts'
import { frames, sessions } from '../store/tables.ts'
import { type Attachment, Attachments } from './attachments.ts'
import { Catalog, makeWorkspace, missing, type Row } from './catalog.ts'
import { deleteSession } from './deletion.ts'
import type { Processes } from './processes.ts'
import { remoteOf, resumedRemote } from './remote.ts'
import { Reservations } from './reservations.ts'
import { copyOut, lastWrittenByCalls } from './separation.ts'

export interface Reached {
  session: Session
  /** The other live process that holds it. Without one, this process does. */
  owner?: string
}

interface Hooks {
  /** Throws if this process takes on no more sessions. */
  admit(): void
  /** The process that held the session died. */
  recover(session: Session): void
  /** The files that plugins know the session to have written last. */
  ownFiles(session: Session): string[]
  notify(id: string, notice: Notice): void
  /** The session is about to be deleted. */
  end(session: Session): Promise<void>
}

/** Opens and deletes sessions, and decides which process holds each. */
export class Sessions {
  readonly catalog: Catalog
  readonly #db: Store
  readonly #settings: Settings
  readonly #processes: Processes
  readonly #team: Team
  readonly #hooks: Hooks
  readonly #reservations: Reservations
  readonly #attachments: Attachments
  readonly #held = new Map<string, Session>()
  readonly #ending = new Set<string>()

  constructor(db: Store, settings: Settings, processes: Processes, team: Team, hooks: Hooks) {
    this.catalog = new Catalog(db, settings, processes, team)
    this.#db = db
    this.#settings = settings
    this.#processes = processes
    this.#team = team
    this.#hooks = hooks
    this.#reservations = new Reservations(db, processes, (id) => this.catalog.ownFolders(id))
    this.#attachments = new Attachments(db)
  }

  get heldCount(): number {
    return this.#held.size
  }

  /** Creates a session, or resumes the one that has this name in this project. */
  open(who: Principal, request: SessionRequest): Session {
    const { name = null, project = this.catalog.defaultProject(who), mode } = request
    const { user } = who
    if (!this.#team.isInProject(who, project)) {
      throw new HostError(
        'denied',
        `${user} is not in the project "${clip(project, 100)}". An operator can add it to team.users.${user}.projects.`,
      )
    }
    const id = this.#db.transaction(() => {
      const named = name ? this.catalog.named(user, name).find((row) => row.project === project) : undefined
      if (!named) return this.#create({ name, project, user, mode: mode ?? 'analysis_run', remote: remoteOf(request) })
      if (mode && mode !== named.mode) {
        throw new HostError(
          'conflict',
          `Session "${name}" has the mode ${named.mode}, which cannot change. Use another name.`,
        )
      }
      if (request.target) this.#saveRemote(named.id, resumedRemote(name ?? '', named.remote, request))
      return named.id
    })
    return this.reach(who, id).session
  }

  reserve(project: string = this.catalog.defaultProject(localOperator)): Reservation {
    const { id, opened } = this.#reservations.reserve(project)
    const session = this.catalog.toSession({
      id,
      name: null,
      project,
      user: '',
      mode: 'analysis_run',
      workspace: this.catalog.sharedWorkspace(),
      remote: null,
    })
    makeWorkspace(session.workspace)
    return { session, opened, cancel: () => this.#reservations.cancel(project, id) }
  }

  setRemotePaths({ id }: Session, paths: Remote['paths']): void {
    const { remote } = this.catalog.row(localOperator, id)
    this.#saveRemote(id, remote && { ...remote, paths })
  }

  /** Takes a session for this process, unless another live one holds it. */
  reach(who: Principal, idOrName: string): Reached {
    return this.#reach(who, idOrName, (row) => this.#readyForWork(row))
  }

  /** For work that no other process can do for this one. */
  claim(who: Principal, idOrName: string): Session {
    return this.#ours(this.reach(who, idOrName))
  }

  held(id: string): Session | undefined {
    return this.#ending.has(id) ? undefined : this.#held.get(id)
  }

  /** Claims it for a client, until that leaves. What is allowed for the session ends then. */
  attach(who: Principal, idOrName: string, attachment: Attachment): void {
    this.#attachments.attach(this.catalog.row(who, this.claim(who, idOrName).id), attachment)
  }

  listeners(id: string): Listener[] {
    return this.#attachments.listeners(id)
  }

  hasClient(id: string): boolean {
    return this.#attachments.has(id)
  }

  /** If its owner has died, that work is settled first, so that none of it seems to be running still. */
  summary(who: Principal, idOrName: string): SessionSummary {
    const row = this.catalog.row(who, idOrName)
    const summary = this.catalog.toSummary(row)
    if (row.owner && !summary.owner) this.#releaseDeadOwners()
    return summary
  }

  async delete(who: Principal, idOrName: string): Promise<void> {
    // The user may have removed the workspace, and deleting its session must not bring it back.
    const session = this.#ours(this.#reach(who, idOrName, (row) => this.catalog.toSession(row)))
    const { id } = session
    this.#ending.add(id)
    try {
      await this.#hooks.end(session)
      await deleteSession(this.#db, this.#reservations, id, () => this.#held.delete(id))
    } finally {
      this.#ending.delete(id)
    }
  }

  recoverAbandoned(onFailure: (message: string) => void): void {
    this.#releaseDeadOwners()
    this.#reservations.discardAbandoned(onFailure)
  }

  releaseAll(): void {
    this.#attachments.detachAll()
    this.#db.update(sessions).set({ owner: null }).where(eq(sessions.owner, this.#processes.self)).run()
    this.#held.clear()
  }

  #reach(who: Principal, idOrName: string, prepare: (row: Row) => Session): Reached {
    const held = this.#held.get(idOrName)
    const reached = held ? { session: held } : this.#db.room.urgently(() => this.#take(who, idOrName, prepare))
    if (this.#ending.has(reached.session.id) || !this.#team.reaches(who, reached.session)) throw missing(idOrName)
    return reached
  }

  #take(who: Principal, idOrName: string, prepare: (row: Row) => Session): Reached {
    const reached = this.#db.transaction((): Reached => {
      const row = this.catalog.row(who, idOrName)
      const held = this.#held.get(row.id)
      if (held) return { session: held }
      this.#hooks.admit()
      if (row.owner && this.#processes.isAlive(row.owner)) return this.#asGuest(row, row.owner)
      const session = prepare(row)
      this.#handOver(row, this.#processes.self)
      return { session }
    })
    if (!reached.owner) this.#held.set(reached.session.id, reached.session)
    return reached
  }

  #asGuest(row: Row, owner: string): Reached {
    this.#checkTeam(row)
    const reached = { session: this.catalog.toSession(row), owner }
    // A team's sessions share no workspace, and only its owner could move this one out.
    if (this.#settings.team && row.workspace) this.#ours(reached)
    return reached
  }

  #ours({ session, owner }: Reached): Session {
    if (!owner) return session
    const remedy = 'Stop that process, or open another session.'
    throw new HostError('conflict', `Session ${session.id} is in use by ${this.#processes.describe(owner)}. ${remedy}`)
  }

  #checkTeam({ id, user }: Row): void {
    if (this.#settings.team || user === localUser) return
    throw new HostError(
      'denied',
      `Session ${id} belongs to ${user}, and only the team's config keeps members apart. Give it with --config.`,
    )
  }

  #readyForWork(row: Row): Session {
    const { team } = this.#settings
    this.#checkTeam(row)
    const session = this.catalog.toSession(team ? { ...row, workspace: null } : row)
    makeWorkspace(session.workspace)
    if (team && row.workspace) this.#separate(this.catalog.toSession(row), session.workspace)
    return session
  }

  #separate(shared: Session, ownWorkspace: string): void {
    const paths = [...lastWrittenByCalls(this.#db, shared), ...this.#hooks.ownFiles(shared)]
    this.#hooks.notify(shared.id, copyOut(shared, paths, ownWorkspace))
    this.#db.update(sessions).set({ workspace: null }).where(eq(sessions.id, shared.id)).run()
  }

  #releaseDeadOwners(): void {
    this.#db.transaction(() => {
      for (const row of this.#db.select().from(sessions).where(isNotNull(sessions.owner)).all()) {
        if (row.owner && !this.#processes.isAlive(row.owner)) this.#handOver(row, null)
      }
    })
  }

  #handOver(row: Row, owner: string | null): void {
    if (row.owner) this.#hooks.recover(this.catalog.toSession(row))
    this.#attachments.expire(row)
    // While nobody holds it, a request of the last client's can still be answered.
    const had_client = row.had_client && owner === null
    this.#db.update(sessions).set({ owner, had_client }).where(eq(sessions.id, row.id)).run()
  }

  #create(fields: Pick<Row, 'name' | 'project' | 'user' | 'mode' | 'remote'>): string {
    this.#hooks.admit()
    const id = this.#reservations.take(fields.project)
    const created_at = Date.now()
    this.#db
      .insert(sessions)
      .values({ ...fields, id, workspace: fields.remote ? null : this.catalog.sharedWorkspace(), created_at })
      .run()
    this.#db.insert(frames).values({ id, session_id: id, name: fields.name, depth: 0, created_at }).run()
    return id
  }

  #saveRemote(id: string, remote: Remote | null): void {
    this.#db.update(sessions).set({ remote }).where(eq(sessions.id, id)).run()
    // Calls and kernels keep the session that they were given.
    Object.assign(this.#held.get(id)?.remote ?? {}, remote)
  }
}
