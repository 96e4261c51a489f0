import { EventEmitter } from 'node:events'
import { and, desc, eq, getTableColumns, gt, lt, ne, sql } from 'drizzle-orm'
import { type HostEvent, messageOf } from '#sdk'
import { placeholders } from '#sdk/placeholders'
import type { SecretBroker } from '../policy/secrets.ts'
import type { Store } from '../store/open.ts'
import { events } from '../store/tables.ts'

/** Other processes cannot wake a follower, so it also looks this often. */
const pollMs = 250
/** Events up to this size wait in memory while the disk is full. Larger ones are output, which its cell also keeps. */
const maxWaitingChars = 4000

/** Each session's stored events. Followers pull from the store, so a slow one costs no memory. */
export class Events {
  readonly #emitted = new EventEmitter().setMaxListeners(0)
  readonly #db: Store
  readonly #secrets: SecretBroker
  readonly #log: (message: string) => void
  readonly #insert
  readonly #next

  constructor(db: Store, secrets: SecretBroker, log: (message: string) => void) {
    const { id, ...columns } = getTableColumns(events)
    const given = placeholders(columns)
    this.#db = db
    this.#secrets = secrets
    this.#log = log
    this.#insert = db.insert(events).values(given).prepare()
    // One at a time: an event can be megabytes, and a follower that stalls keeps all that it has fetched.
    this.#next = db
      .select({ id: events.id, type: events.type, data: events.data })
      .from(events)
      .where(and(eq(events.session_id, given.session_id), gt(id, sql.placeholder('after'))))
      .orderBy(events.id)
      .limit(1)
      .prepare()
  }

  /** Never throws: losing an event must not fail the work that it describes. */
  emit(session: string, type: string, data: object): void {
    const { commits, room } = this.#db
    const at = Date.now()
    const masked = (): object => this.#secrets.mask({ id: session }, data)
    const write = (): void => {
      commits.inGroup(() => this.#insert.run({ session_id: session, type, data: masked(), at }))
      this.#emitted.emit(session)
    }
    try {
      if (this.#db.$client.inTransaction) write()
      else if (!room.isBehind || JSON.stringify(data).length <= maxWaitingChars) room.ifPossible(write)
    } catch (error) {
      this.#log(`Could not store a ${type} event of ${session}: ${messageOf(error)}`)
    }
  }

  *stored(session: string, after = 0): Generator<HostEvent> {
    for (let cursor = after; ; ) {
      const event = this.#next.get({ session_id: session, after: cursor })
      if (!event) return
      this.#db.commits.settle()
      yield event
      cursor = event.id
    }
  }

  /** The latest events that come before an id, newest first, without those of one type. */
  before(session: string, id: number, limit: number, except: string): HostEvent[] {
    this.#db.commits.settle()
    return this.#db
      .select({ id: events.id, type: events.type, data: events.data })
      .from(events)
      .where(and(eq(events.session_id, session), lt(events.id, id), ne(events.type, except)))
      .orderBy(desc(events.id))
      .limit(limit)
      .all()
  }

  /** The stored events, then new ones as they come, until one of the signals aborts. */
  async *follow(session: string, after: number, signals: AbortSignal[]): AsyncGenerator<HostEvent> {
    const isOver = (): boolean => signals.some((signal) => signal.aborted)
    for (let cursor = after; !isOver(); await this.nextChance(session)) {
      for (const event of this.stored(session, cursor)) {
        yield event
        if (isOver()) return
        cursor = event.id
      }
    }
  }

  /** Resolves when the session may have news. */
  nextChance(session: string): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer)
        this.#emitted.off(session, wake)
        resolve()
      }
      const timer = setTimeout(wake, pollMs)
      this.#emitted.on(session, wake)
    })
  }
}
