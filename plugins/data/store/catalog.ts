import { and, desc, eq, gt, ne, notExists, type SQL, sql } from 'drizzle-orm'
import { alias } from 'drizzle-orm/sqlite-core'
import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import { type Call, type Database, HostError, type Secrets, type Session } from '#sdk'
import type { VersionFilter } from '../contract.ts'
import type { Basis } from '../methods/lineage.ts'
import { citations, edges, type Receipt, receipts, type VersionRow, versions } from '../tables.ts'
import { contentTypeOf } from './names.ts'

type Filter = VersionFilter & Partial<Record<'stamp' | 'frame_id' | 'producing_cell_id', string>>
export type ReceiptDetails = Partial<Pick<Receipt, 'retrieval' | 'remote_job' | 'version_ids'>>

/** What a version was made by, and from. */
export interface Ancestry
  extends Pick<VersionRow, 'producing_cell_id' | 'producer_inferred' | 'origin' | 'unresolved_inputs'> {
  inputs: Map<string, Basis>
  /** The ids of earlier receipts that it inherits. */
  inherited: number[]
}

type Stored = Pick<VersionRow, 'size_bytes' | 'checksum' | 'has_snapshot'>

export interface Description
  extends Partial<Ancestry>,
    Partial<Pick<VersionRow, 'content_type' | 'path' | 'stamp' | 'priority' | 'source' | 'is_inferred'>> {
  filename: string
  /** The retrieval or the job that gave these very bytes. */
  receipt?: ReceiptDetails
}

const filterKeys = [
  'version_id',
  'artifact_id',
  'filename',
  'path',
  'checksum',
  'stamp',
  'frame_id',
  'producing_cell_id',
] as const
const oldestFirst = sql`${versions}.rowid`

/** The rows that describe versions. Every lookup is confined to one session, unless its name says otherwise. */
export class Catalog {
  readonly #db: Database
  readonly #secrets: Secrets

  constructor(db: Database, secrets: Secrets) {
    this.#db = db
    this.#secrets = secrets
  }

  find(sessionId: string, filter: Filter): VersionRow | undefined {
    return this.#db.select().from(versions).where(matching(sessionId, filter)).orderBy(desc(oldestFirst)).limit(1).get()
  }

  list(sessionId: string, filter: Filter = {}): VersionRow[] {
    return this.#db.select().from(versions).where(matching(sessionId, filter)).orderBy(oldestFirst).all()
  }

  version({ id }: Session, version_id: string): VersionRow {
    return this.find(id, { version_id }) ?? noSuchVersion(version_id)
  }

  /** Its newest version. */
  artifact({ id }: Session, artifact_id: string): VersionRow {
    const newest = this.find(id, { artifact_id })
    if (newest) return newest
    throw new HostError('not_found', `There is no artifact "${clip(artifact_id, 100)}" here. List them with artifacts.`)
  }

  /** Each artifact as its newest version: by priority, then newest first. */
  artifacts(sessionId: string, filter: Filter = {}): VersionRow[] {
    const later = alias(versions, 'later')
    const laterVersions = this.#db
      .select({ number: later.number })
      .from(later)
      .where(and(eq(later.artifact_id, versions.artifact_id), gt(later.number, versions.number)))
    return this.#db
      .select()
      .from(versions)
      .where(and(matching(sessionId, filter), notExists(laterVersions)))
      .orderBy(desc(versions.priority), desc(oldestFirst))
      .all()
  }

  inAnySession(versionId: string): VersionRow | undefined {
    return this.#db.select().from(versions).where(eq(versions.version_id, versionId)).get()
  }

  /** The id of another session that has a snapshot of these bytes. */
  otherHolder({ id }: Session, checksum: string): string | undefined {
    const isTwin = and(eq(versions.checksum, checksum), eq(versions.has_snapshot, true), ne(versions.session_id, id))
    return this.#db.select().from(versions).where(isTwin).limit(1).get()?.session_id
  }

  add(call: Call, given: Description, stored: Stored): VersionRow {
    const { session } = call
    const { filename, content_type = contentTypeOf(filename), path = null, source = null, receipt } = given
    const { inputs = [], inherited = [], unresolved_inputs = [] } = given
    const wording = this.#secrets.mask(session, { filename, content_type, path, source, unresolved_inputs })
    const insert = (): VersionRow => {
      const previous = this.find(session.id, { filename: wording.filename })
      const row = {
        ...wording,
        ...stored,
        version_id: newId('ver'),
        artifact_id: previous?.artifact_id ?? newId('art'),
        number: (previous?.number ?? 0) + 1,
        session_id: session.id,
        frame_id: call.frameId,
        stamp: given.stamp ?? null,
        priority: given.priority ?? 0,
        producing_cell_id: given.producing_cell_id ?? null,
        producer_inferred: given.producer_inferred ?? false,
        origin: given.origin ?? null,
        is_inferred: given.is_inferred ?? false,
        created_at: Date.now(),
      }
      const { version_id, session_id } = row
      this.#db.insert(versions).values(row).run()
      for (const [input_version_id, basis] of inputs)
        this.#db.insert(edges).values({ version_id, input_version_id, session_id, basis }).run()
      const cited = inherited.map((receipt_id) => ({ version_id, receipt_id, inferred: true }))
      if (receipt) cited.push({ version_id, receipt_id: this.addReceipt(call, receipt, null), inferred: false })
      if (cited.length > 0) this.#db.insert(citations).values(cited).run()
      return row
    }
    const version = this.#db.transaction(insert)
    call.track?.version(version.version_id)
    return version
  }

  /** Notes that a version's path holds its bytes under a new stamp, which spares hashing them again. */
  restamp({ version_id }: VersionRow, stamp: string): void {
    this.#db.update(versions).set({ stamp }).where(eq(versions.version_id, version_id)).run()
  }

  addReceipt(call: Call, details: ReceiptDetails, generation: number | null): number {
    const where = { session_id: call.session.id, frame_id: call.frameId, generation, cell_id: cellOf(call) }
    return this.#db
      .insert(receipts)
      .values({ ...where, version_ids: [], ...this.#secrets.mask(call.session, details), at: Date.now() })
      .returning({ id: receipts.id })
      .get().id
  }

  receipt(sessionId: string, id: number): Receipt | undefined {
    const isIt = and(eq(receipts.id, id), eq(receipts.session_id, sessionId))
    return this.#db.select().from(receipts).where(isIt).get()
  }

  citedBy(versionId: string): (Receipt & { inferred: boolean })[] {
    return this.#db
      .select()
      .from(citations)
      .innerJoin(receipts, eq(receipts.id, citations.receipt_id))
      .where(eq(citations.version_id, versionId))
      .orderBy(receipts.id)
      .all()
      .map((row) => ({ ...row.data_receipts, inferred: row.data_citations.inferred }))
  }
}

function matching(sessionId: string, filter: Filter): SQL | undefined {
  const given = filterKeys.map((key) => (filter[key] === undefined ? undefined : eq(versions[key], filter[key])))
  return and(eq(versions.session_id, sessionId), ...given)
}

/** The cell that makes a call. */
export function cellOf({ caller }: Call): string | null {
  return caller.generation === undefined ? null : (caller.actionId ?? null)
}

/** The one error for a version that is not the caller's to see, and for one that does not exist. */
export function noSuchVersion(id: string): never {
  throw new HostError('not_found', `There is no version "${clip(id, 100)}" here. List them with artifacts.`)
}
