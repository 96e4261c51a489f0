import { and, eq } from 'drizzle-orm'
import { type Mask, SecretScanner } from '#lib/secret-scanner'
import type { Database, Session } from '#sdk'
import type { Context } from '../needs.ts'
import { readTaped, tapeBlobs } from '../store.ts'
import { secretHolders, verdicts } from '../tables.ts'
import { type Findings, search } from './search.ts'

// A session's credentials live only in its host's memory, and its export may come from another host.
// So what it has stored is searched while the values are known, and the verdicts are stored.

type Verdict = typeof verdicts.$inferSelect

/** For each host, by its store, how many credentials it has learnt of each session. */
const learntHere = new WeakMap<Database, Map<string, number>>()
const learnt = (db: Database, { id }: Session): number => learntHere.get(db)?.get(id) ?? 0

/** A key may be read from a file, or sent, before the host is told that it is one. */
export function scrubTape({ db, session, mask }: { db: Database; session: Session; mask: Mask }): void {
  // This cannot wait for archives to be unpacked, so those are searched when the cell or call ends.
  tapeBlobs(session).removeIf((chunks) => {
    const scanner = new SecretScanner(mask)
    for (const chunk of chunks) scanner.add(chunk)
    return scanner.found
  })
  const { id } = session
  learntHere.set(db, (learntHere.get(db) ?? new Map()).set(id, learnt(db, session) + 1))
  db.insert(secretHolders).values({ session_id: id }).onConflictDoNothing().run()
  db.delete(verdicts)
    .where(and(eq(verdicts.session_id, id), eq(verdicts.holds_secret, false)))
    .run()
}

/** Searches the artifacts and the tape's files that have no verdict yet. */
export async function searchStored({ db, secrets, options, needs }: Context, session: Session): Promise<void> {
  const secretCount = learnt(db, session)
  if (secretCount === 0) return
  const taped = tapeBlobs(session).list()
  const stored = new Map(taped.map((checksum) => [checksum, () => readTaped(session, checksum)]))
  const { artifacts } = needs
  for (const { version_id, checksum, has_snapshot } of artifacts?.list(session) ?? [])
    if (artifacts && has_snapshot) stored.set(checksum, () => artifacts.open(session, version_id))

  const known = verdictsOn(db, session)
  const mask = (text: string): string => secrets.mask(session, text)
  for (const [checksum, open] of stored) {
    if (known.has(checksum)) continue
    // What cannot be read gets no verdict, and the export says why it is left out.
    const found = await search(open(), mask, options.unpackedBytes).catch(() => undefined)
    // The search began without the newest, and the next one will start again.
    if (learnt(db, session) > secretCount) return
    if (found?.holdsSecret) withhold(db, session, checksum)
    else if (found) store(db, session, { checksum, holds_secret: false, looked_inside: !found.excess })
  }
}

/** Takes bytes that hold a secret off the tape, and keeps any other copy of them out of exports. */
export function withhold(db: Database, session: Session, checksum: string): void {
  tapeBlobs(session).remove(checksum)
  store(db, session, { checksum, holds_secret: true, looked_inside: true })
}

function store(db: Database, { id }: Session, verdict: Omit<Verdict, 'session_id'>): void {
  db.insert(verdicts)
    .values({ session_id: id, ...verdict })
    .onConflictDoUpdate({
      target: [verdicts.session_id, verdicts.checksum],
      set: verdict,
      setWhere: eq(verdicts.holds_secret, false),
    })
    .run()
}

/** Decides which of a session's files may leave the host. */
export class ExportCheck {
  readonly hadCredentials: boolean
  readonly #areKnown: boolean
  readonly #verdicts: Map<string, Verdict>

  constructor(db: Database, session: Session) {
    const holder = db.select().from(secretHolders).where(eq(secretHolders.session_id, session.id)).get()
    this.hadCredentials = holder !== undefined
    this.#areKnown = learnt(db, session) > 0
    this.#verdicts = verdictsOn(db, session)
  }

  /** Why not, given what a search for the secrets that this host knows has just found. */
  objection(
    checksum: string,
    { holdsSecret, isPacked, unopened, excess }: Findings,
    isOnTape: boolean,
  ): string | undefined {
    const verdict = this.#verdicts.get(checksum)
    if (holdsSecret || verdict?.holds_secret) return 'It holds a secret.'
    if (excess) return `${excess} So it cannot be searched for secrets.`
    if (!this.hadCredentials) return undefined
    if (unopened) return `It holds ${unopened}, which cannot be searched for the session's credentials.`
    // The tape's own bytes are searched whenever a credential is learnt.
    const wasSearched = isPacked ? verdict?.looked_inside : isOnTape || verdict !== undefined
    return this.#areKnown || wasSearched
      ? undefined
      : "It cannot be checked for the session's credentials, which went when its host stopped."
  }
}

function verdictsOn(db: Database, { id }: Session): Map<string, Verdict> {
  const rows = db.select().from(verdicts).where(eq(verdicts.session_id, id)).all()
  return new Map(rows.map((verdict) => [verdict.checksum, verdict]))
}
