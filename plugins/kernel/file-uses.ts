import { existsSync, lstatSync } from 'node:fs'
import { resolve } from 'node:path'
import { and, desc, eq, lt, lte } from 'drizzle-orm'
import { type Database, type Mount, type Notice, type Session, z } from '#sdk'
import { type FileUse, type FileUseFilter, fileStamp } from './contract.ts'
import { fileUses } from './tables.ts'

const Report = z.object({
  uses: z
    .array(
      z.object({
        access: z.enum(['read', 'write']),
        path: z.string().max(4096),
        stamp: z.string().max(100).nullable(),
        is_certain: z.boolean(),
        keeps_content: z.boolean().default(false),
      }),
    )
    .max(20_000),
  gap: z.enum(['too_many', 'unwatched']).nullable(),
})
type Reported = z.output<typeof Report>['uses'][number]

const gaps = {
  too_many: 'The cell used more files than are tracked. Name any that lineage lacks in input_version_ids.',
  unwatched:
    'The workspace is too large to watch whole, so files_written may lack what a C library or a subprocess ' +
    'wrote in its deepest folders. Move large data out of the workspace, and --mount it.',
}

/** What a kernel says that a cell has read and written, as far as it lies in the workspace or a mount. */
export function readFileReport(
  report: unknown,
  { workspace }: Session,
  mounts: readonly Mount[],
): { uses: Reported[]; gap: Notice | null } {
  const { uses, gap } = Report.parse(report)
  const named = uses.flatMap((use) => {
    if (use.path.startsWith(`${workspace}/`)) return { ...use, path: use.path.slice(workspace.length + 1) }
    return mounts.some(({ path }) => `${use.path}/`.startsWith(`${path}/`)) ? use : []
  })
  return { uses: named, gap: gap && { kind: 'files_incomplete', message: gaps[gap] } }
}

const rowsPerInsert = 500

export class FileUseStore {
  added = 0
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  add(cell: { session_id: string } & Pick<FileUse, 'frame_id' | 'generation' | 'cell_id'>, uses: Reported[]): void {
    const at = Date.now()
    this.added += uses.length
    for (let start = 0; start < uses.length; start += rowsPerInsert) {
      const rows = uses.slice(start, start + rowsPerInsert).map((use) => ({ ...cell, ...use, at }))
      this.#db.insert(fileUses).values(rows).onConflictDoNothing().run()
    }
  }

  find(sessionId: string, { before, until, ...equal }: FileUseFilter, limit: number): FileUse[] {
    const conditions = (['frame_id', 'generation', 'access', 'path'] as const).map((key) =>
      equal[key] === undefined ? undefined : eq(fileUses[key], equal[key]),
    )
    const isEarlier = before === undefined ? undefined : lt(fileUses.id, before)
    const isInTime = until === undefined ? undefined : lte(fileUses.at, until)
    return this.#db
      .select()
      .from(fileUses)
      .where(and(eq(fileUses.session_id, sessionId), isEarlier, isInTime, ...conditions))
      .orderBy(desc(fileUses.id))
      .limit(limit)
      .all()
  }
}

/** A write that was only seen to happen during a cell may have been another session's, and is left out. */
export function lastWrittenByCells(db: Database, { id, workspace }: Session): string[] {
  const isOwnWrite = and(eq(fileUses.session_id, id), eq(fileUses.access, 'write'), eq(fileUses.is_certain, true))
  const writes = db.select().from(fileUses).where(isOwnWrite).all()
  return writes.flatMap(({ path, stamp }) => {
    const file = resolve(workspace, path)
    return existsSync(file) && fileStamp(lstatSync(file, { bigint: true })) === stamp ? file : []
  })
}

/** A masked path names no file, so its uses are of no more use. */
export function scrubFileUses(db: Database, sessionId: string, mask: (text: string) => string): void {
  const inSession = eq(fileUses.session_id, sessionId)
  for (const { path } of db.selectDistinct({ path: fileUses.path }).from(fileUses).where(inSession).all()) {
    if (mask(path) !== path)
      db.delete(fileUses)
        .where(and(inSession, eq(fileUses.path, path)))
        .run()
  }
}
