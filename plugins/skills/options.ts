import { z } from '#sdk'

const limit = (byDefault: number) => z.int().positive().default(byDefault)

export const Options = z.strictObject({
  /** Of one skill. */
  files: limit(256),
  fileBytes: limit(2_000_000),
  skillBytes: limit(10_000_000),
  /** Of one scope: its skills, and the size of their SKILL.md files together. */
  scopeSkills: limit(2000),
  scopeBytes: limit(50_000_000),
})
export type Limits = z.output<typeof Options>
