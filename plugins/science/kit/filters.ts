import { z } from '#sdk'

/** Ignores case, spaces and punctuation, so that "Phase 2" is `PHASE2`. */
const simplified = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, '')

function fromText<Schema extends z.ZodType>(
  convert: (text: string) => unknown,
  schema: Schema,
): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => (typeof value === 'string' ? (convert(value.trim()) ?? value) : value), schema)
}

const toNumber = (text: string): number | undefined => (/^\d+(\.\d+)?$/.test(text) ? Number(text) : undefined)
const truths = new Map(Object.entries({ true: true, yes: true, false: false, no: false }))

/** Schemas for filters that take values as people type them. Any other zod schema works too. */
export const filter = {
  /** Text with no double quote, so that it is safe inside a quoted phrase. */
  text: (description: string) =>
    z
      .string()
      .trim()
      .min(1)
      .max(200)
      .regex(/^[^"]*$/, 'expected text without double quotes')
      .describe(description),
  whole: (description: string) => fromText(toNumber, z.int().positive()).describe(description),
  number: (description: string) => fromText(toNumber, z.number().nonnegative()).describe(description),
  year: (description: string) => fromText(toNumber, z.int().min(1000).max(3000)).describe(description),
  boolean: (description: string) => fromText((text) => truths.get(simplified(text)), z.boolean()).describe(description),
  choice: <const Choices extends readonly string[]>(description: string, choices: Choices) =>
    fromText((text) => choices.find((choice) => simplified(choice) === simplified(text)), z.enum(choices)).describe(
      `${description} One of: ${choices.join(', ')}.`,
    ),
}
