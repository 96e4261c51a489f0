import { type CellOutline, isFinished, type StoredCell } from 'labhost/plugins/kernel/contract'
import { findSecrets } from '#lib/masking'
import type { Session } from '#sdk'
import type { Context } from '../needs.ts'
import { maskerOf, withoutSuspects } from '../secrets/patterns.ts'

interface PastCell extends CellOutline {
  /** When it left the queue. */
  began_at: number
}

/** A session's finished cells as they stand now, and the masking that all of one export shares. */
export class History {
  readonly gaps = new Set<string>()
  readonly unsearched = new Set<string>()
  readonly #context: Context
  readonly #session: Session
  readonly #frames = new Map<string, PastCell[]>()
  /** A key that a cell spells out is masked wherever else it turns up, under any name or none. */
  readonly #suspects: string[] = []
  readonly #maskSuspects: (text: string) => string

  constructor(context: Context, session: Session) {
    const { kernels } = context.needs
    this.#context = context
    this.#session = session
    for (const cell of kernels.outline(session.id)) {
      const cells = this.cellsOf(cell.frame_id)
      if (!isFinished(cell.status)) {
        this.gaps.add(`The cell ${cell.cell_id} had not ended, and is left out.`)
        continue
      }
      const previousEnd = Math.min(cells.at(-1)?.updated_at ?? 0, cell.updated_at)
      cells.push({ ...cell, began_at: Math.max(cell.created_at, previousEnd) })
      this.#frames.set(cell.frame_id, cells)
      this.#suspects.push(...findSecrets(kernels.cell(session.id, cell.cell_id)?.code))
    }
    this.#maskSuspects = maskerOf(this.#suspects)
  }

  get knowsSecrets(): boolean {
    return this.#suspects.length > 0 || this.#context.secrets.knowsAny(this.#session)
  }

  get frameIds(): string[] {
    return [...this.#frames.keys()]
  }

  cellsOf(frameId: string): PastCell[] {
    return this.#frames.get(frameId) ?? []
  }

  whole({ cell_id }: PastCell): StoredCell {
    const cell = this.#context.needs.kernels.cell(this.#session.id, cell_id)
    if (!cell) throw new Error(`The cell ${cell_id} was deleted during the export.`)
    return this.masked(cell)
  }

  masked<Value>(value: Value): Value {
    return withoutSuspects(this.#context.secrets.mask(this.#session, value), this.#suspects)
  }

  /** For files. Their text is not searched for what only looks like a secret, since public data can. */
  readonly maskKnown = (text: string): string => this.#maskSuspects(this.#context.secrets.mask(this.#session, text))
}
