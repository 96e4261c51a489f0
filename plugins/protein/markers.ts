import { HostError, z } from '#sdk'

const object = z.record(z.string(), z.unknown())

const FoldSummary = z.looseObject({
  mean_plddt: z.number(),
  ptm: z.number().nullable().default(null),
  residues_modeled: z.int().positive().nullable().default(null),
  engine: z.string().nullable().default(null),
  msa: z.union([z.boolean(), z.string()]).nullable().default(null),
})

const ScoreSummary = z.looseObject({
  mean_score: z.number(),
  top5: z.array(z.unknown()),
  model: z.string().nullable().default(null),
})

const provenance = object.nullable().describe("The wrapper's report: the checkpoint's digest, the device, versions.")

export const Folded = z.object({
  pdb: z.string(),
  plddt_csv: z.string(),
  confidence: object,
  ...FoldSummary.shape,
  provenance,
})
export type Folded = z.output<typeof Folded>

export const Scored = z.object({ scores_csv: z.string(), summary: object, ...ScoreSummary.shape, provenance })
export type Scored = z.output<typeof Scored>

export function readFolded(stdout: string): Folded {
  const sections = new Sections(stdout, 'FOLD_DONE')
  const pdb = sections.file('FOLD_PDB_B64')
  if (!/^ATOM /m.test(pdb)) throw unusable('its structure has no atoms')
  return Folded.parse({
    ...sections.json('FOLD_RESULT_JSON', FoldSummary),
    pdb,
    plddt_csv: sections.table('FOLD_PLDDT_CSV_B64'),
    confidence: parseJson('FOLD_CONFIDENCE_JSON_B64', sections.file('FOLD_CONFIDENCE_JSON_B64'), object),
    provenance: sections.provenance(),
  })
}

export function readScored(stdout: string): Scored {
  const sections = new Sections(stdout, 'MUT_DONE')
  const summary = sections.json('MUT_RESULT_JSON', ScoreSummary)
  const scores_csv = sections.table('MUT_CSV_B64')
  return Scored.parse({ ...summary, summary, scores_csv, provenance: sections.provenance() })
}

/** The text after each `===NAME===` line. What comes before the first marker, or after the last, is only log. */
class Sections {
  readonly #texts = new Map<string, string>()

  constructor(stdout: string, last: string) {
    const [, ...parts] = stdout.split(/^===([A-Z0-9_]+)===[ \t]*$/m)
    for (let index = 0; index < parts.length && !this.#texts.has(last); index += 2) {
      const [name = '', text = ''] = parts.slice(index, index + 2)
      if (this.#texts.has(name)) throw unusable(`it has ===${name}=== twice`)
      this.#texts.set(name, text)
    }
    if (!this.#texts.has(last)) throw unusable(`it is cut off before ===${last}===`)
  }

  json<Schema extends z.ZodType>(name: string, schema: Schema): z.output<Schema> {
    const text = this.#text(name)
    this.#text(`END_${name}`)
    return parseJson(name, text, schema)
  }

  file(name: string): string {
    const encoded = this.#text(name).replace(/\s/g, '')
    const bytes = Buffer.from(encoded, 'base64')
    // Node's decoder skips what it cannot read.
    if (!encoded || bytes.toString('base64') !== encoded) throw unusable(`===${name}=== is not whole base64`)
    return bytes.toString()
  }

  table(name: string): string {
    const csv = this.file(name)
    if (!csv.trim().includes('\n')) throw unusable(`===${name}=== has no rows`)
    return csv
  }

  provenance(): Record<string, unknown> | null {
    return this.#texts.has('PROVENANCE_JSON') ? this.json('PROVENANCE_JSON', object) : null
  }

  #text(name: string): string {
    const text = this.#texts.get(name)
    if (text === undefined) throw unusable(`it has no ===${name}===`)
    return text
  }
}

function parseJson<Schema extends z.ZodType>(name: string, text: string, schema: Schema): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(text))
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : []
    throw unusable(`===${name}=== ${issue ? `is bad at "${issue.path.join('.')}" (${issue.message})` : 'is not JSON'}`)
  }
}

function unusable(problem: string): HostError {
  return new HostError('failed', `The wrapper's output cannot be used: ${problem}.`)
}
