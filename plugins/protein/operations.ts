import { shellText } from 'labhost/plugins/remote-compute/contract'
import { z } from '#sdk'
import { readFolded, readScored } from './markers.ts'
import { readPositions, readSequence } from './sequence.ts'

/** A checked request, as a wrapper takes it. */
interface WrapperRequest {
  length: number
  /** All but `--out`. */
  args: string[]
}

export interface Operation<Input, Result> {
  request(input: Input): WrapperRequest
  read(stdout: string): Result
}

const sequence = z.string().max(1_000_000).describe('One protein. A FASTA header, lower case and line breaks are fine.')
const name = shellText(200).min(1).default('protein')
const gpu = z.int().min(0).max(255).default(0)

const FoldInput = z.strictObject({
  sequence,
  name,
  gpu,
  cycle: z.int().min(0).max(100).default(10).describe('Recycles.'),
  step: z.int().positive().max(1000).default(40).describe('Diffusion steps, for an engine that has them.'),
})

const ScoreInput = z.strictObject({
  sequence,
  name,
  positions: z
    .union([z.array(z.int()).max(10_000), z.string().max(10_000)])
    .optional()
    .describe('From 1, as [3, 7] or "3,10-20". Default: all.'),
  gpu,
})

/** What `fold` and `score_mutations` ask of a wrapper, wherever it runs, and how its answer is read. */
export const operations = {
  fold: {
    input: FoldInput,
    read: readFolded,
    request({ sequence, name, gpu, cycle, step }: z.output<typeof FoldInput>): WrapperRequest {
      const seq = readSequence(sequence, 1200)
      return { length: seq.length, args: toArguments({ seq, name, gpu, cycle, step }) }
    },
  },
  score_mutations: {
    input: ScoreInput,
    read: readScored,
    request({ sequence, name, gpu, ...input }: z.output<typeof ScoreInput>): WrapperRequest {
      const seq = readSequence(sequence, 1024)
      const positions = input.positions === undefined ? undefined : readPositions(input.positions, seq.length).join()
      return { length: seq.length, args: toArguments({ seq, name, gpu, positions }) }
    },
  },
}

function toArguments(values: Record<string, string | number | undefined>): string[] {
  return Object.entries(values).flatMap(([option, value]) => {
    if (value === undefined) return []
    // On its own, a value with a leading dash would be read as an option.
    return `${value}`.startsWith('-') ? `--${option}=${value}` : [`--${option}`, `${value}`]
  })
}
