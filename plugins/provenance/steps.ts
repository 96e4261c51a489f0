import { z } from '#sdk'

/** A step's id is its kernel's generation times this, plus the number that the kernel gave it. */
export const stepsPerKernel = 2 ** 32

const id = z.int().positive()
const list = <Item extends z.ZodType>(item: Item) => z.array(item).max(1_000_000).default([])
const names = list(z.string().max(1000))

/** The entropy and the date that a statement was given. */
export const Draw = z.object({
  seed: z.string().regex(/^[0-9a-f]{64}$/),
  time: z
    .int()
    .min(0)
    .max(2 ** 32 - 1),
})

/** What a kernel says of one top-level statement, or of one turn of a loop. */
export const StepFacts = z.object({
  /** The earlier steps whose work it used, and those of them that it used through a library's state. */
  needs: list(id),
  settings: list(id),
  reads: names,
  binds: names,
  changes: names,
  deletes: names,
  /** The methods that it called, and the ids of the answers from outside that they gave it. */
  calls: names,
  receipts: list(id),
  /** The ids of those calls that are on the tape. */
  taped: z.array(z.string().max(100)).max(1_000_000).optional(),
  /** The checksum of each program that it ran, by its name on PATH, or else its path. */
  programs: z.record(z.string().max(4096), z.string().regex(/^[0-9a-f]{64}$/)).optional(),
  draw: Draw.optional(),
  /** What it did outside the kernel, how it ended, and what may have been missed. */
  marks: list(z.string().max(40)),
  /** Only for a statement that is not in Python. */
  language: z.literal('r').optional(),
  /** For a turn of a loop, or what follows it in a block: the step that began its statement. */
  part_of: id.optional(),
  /** For a variable that was brought back: as it was before this step. */
  restored_from: id.optional(),
  /** By variable. One that ends in "~" is of samples. */
  digests: z.record(z.string(), z.string().max(40)).default({}),
})
export type StepFacts = z.output<typeof StepFacts>

export interface StepKey {
  frame_id: string
  id: number
}

export interface Step extends StepKey, StepFacts {
  session_id: string
  cell_id: string
  /** Null for a turn of a loop, and for what happened beside the statements. */
  code: string | null
  /** Rises with time, across kernels. */
  position: number
}

export function generationOf(stepId: number): number {
  return Math.floor(stepId / stepsPerKernel)
}
