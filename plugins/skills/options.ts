import { z } from '#sdk'

const limit = (byDefault: number) => z.int().positive().default(byDefault)

export const Options = z.strictObject({
  /** The files of one skill. */
  files: limit(256),
  /** One of them. */
  fileBytes: limit(2_000_000),
  /** All of them. */
  skillBytes: limit(10_000_000),
  /** The skills of one scope. */
  scopeSkills: limit(2000),
  /** Their SKILL.md files together. The rest are skipped, with the reason. */
  scopeBytes: limit(50_000_000),
})
export type Limits = z.output<typeof Options>
