import { type CellOutline, isFinished, type StoredCell } from 'labhost/plugins/kernel/contract'
import { cellOf, generationOf, type Statement, type Step } from 'labhost/plugins/provenance/contract'
import { getOrSet } from '#lib/maps'
import { findSecrets } from '#lib/masking'
import type { Session } from '#sdk'
import type { Context } from '../needs.ts'
import { maskerOf, withoutSuspects } from '../secrets/patterns.ts'
import type { Slice } from './slice.ts'

interface PastCell extends CellOutline {
  /** When it left the queue. */
  began_at: number
  /** What a slice has in place of the cell's own. */
  part?: Pick<StoredCell, 'code' | 'generation' | 'language'>
}

/** A session's finished cells as they stand now, and the masking that all of one export shares. */
export class History {
  readonly gaps = new Set<string>()
  readonly unsearched = new Set<string>()
  readonly slice: Slice | undefined
  readonly #context: Context
  readonly #session: Session
  readonly #frames = new Map<string, PastCell[]>()
  #steps?: Map<string, Step[]>
  /** A key that a cell spells out is masked wherever else it turns up, under any name or none. */
  readonly #suspects: string[] = []
  readonly #maskSuspects: (text: string) => string

  constructor(context: Context, session: Session, slice?: Slice) {
    const { kernels } = context.needs
    this.#context = context
    this.#session = session
    this.slice = slice
    for (const cell of kernels.outline(session.id)) {
      const cells = this.cellsOf(cell.frame_id)
      if (!isFinished(cell.status)) {
        if (!slice || this.stepsOf(cell.cell_id).length > 0)
          this.gaps.add(`The cell ${cell.cell_id} had not ended, and is left out.`)
        continue
      }
      const previousEnd = Math.min(cells.at(-1)?.updated_at ?? 0, cell.updated_at)
      cells.push({ ...cell, began_at: Math.max(cell.created_at, previousEnd) })
      this.#frames.set(cell.frame_id, cells)
      this.#suspects.push(...findSecrets(kernels.cell(session.id, cell.cell_id)?.code))
    }
    this.#maskSuspects = maskerOf(this.#suspects)
    if (slice) this.#cutDown(slice)
  }

  /** Whether a cell spells out what looks like a key. */
  get hasSuspects(): boolean {
    return this.#suspects.length > 0
  }

  get knowsSecrets(): boolean {
    return this.hasSuspects || this.#context.secrets.knowsAny(this.#session)
  }

  get frameIds(): string[] {
    return [...this.#frames.keys()]
  }

  cellsOf(frameId: string): PastCell[] {
    return this.#frames.get(frameId) ?? []
  }

  stepsOf(cellId: string): Step[] {
    if (!this.#steps) {
      this.#steps = new Map()
      for (const step of this.slice?.steps ?? this.#context.needs.provenance.steps(this.#session.id))
        getOrSet(this.#steps, step.cell_id, () => []).push(step)
    }
    return this.#steps.get(cellId) ?? []
  }

  whole({ cell_id, status, part }: PastCell): StoredCell {
    const cell = this.#context.needs.kernels.cell(this.#session.id, cell_id)
    if (!cell) throw new Error(`The cell ${cell_id} was deleted during the export.`)
    // What the whole cell showed may be no part of the slice.
    return this.masked(part ? { ...cell, ...part, status, outputs: [], notices: [], truncated: false } : cell)
  }

  masked<Value>(value: Value): Value {
    return withoutSuspects(this.#context.secrets.mask(this.#session, value), this.#suspects)
  }

  /** For files. Their text is not searched for what only looks like a secret, since public data can. */
  readonly maskKnown = (text: string): string => this.#maskSuspects(this.#context.secrets.mask(this.#session, text))

  #cutDown({ steps, gaps }: Slice): void {
    for (const gap of gaps) this.gaps.add(gap)
    // A variable that was brought back has its making in an earlier kernel, so those statements run in one.
    const isOneKernel = steps.some(({ id, needs }) => needs.some((need) => generationOf(need) !== generationOf(id)))
    const cells = this.cellsOf(this.#session.id).flatMap((cell) => {
      const statements = this.stepsOf(cell.cell_id).filter((step): step is Statement => step.code !== null)
      const last = statements.at(-1)
      if (!last) return []
      const status = last.marks.some((mark) => mark === 'failed' || mark === 'interrupted') ? cell.status : 'ok'
      const generation = generationOf((isOneKernel ? (steps[0] ?? last) : last).id)
      return { ...cell, status, part: { code: cellOf(statements), generation, language: 'python' } }
    })
    this.#frames.clear()
    this.#frames.set(this.#session.id, cells)
  }
}
