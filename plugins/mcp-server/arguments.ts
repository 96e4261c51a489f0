import { z } from 'zod'
import { parseJson, unquoteBigInts } from '#lib/json'
import { orElse } from '#lib/or-else'

const blanks: unknown[] = [null, '', 'null']

/** The same schema, for clients and models that fill unused arguments with blanks, or send a value as its JSON. */
export function lenient(schema: z.ZodObject): z.ZodType<Record<string, unknown>> {
  const tidy = (given: Record<string, unknown>): object =>
    Object.fromEntries(
      Object.entries(given).flatMap(([name, value]) => {
        if (!Object.hasOwn(schema.shape, name)) return [[name, value]]
        const takes = (candidate: unknown): boolean => schema.shape[name].safeParse(candidate).success
        if (blanks.includes(value) && takes(undefined)) return []
        return [[name, readingsOf(value).find(takes) ?? value]]
      }),
    )
  return z.preprocess(tidy, schema)
}

/** The transports hand over a large integer quoted. */
function readingsOf(value: unknown): unknown[] {
  const exact = parseJson(unquoteBigInts(JSON.stringify(value)))
  if (typeof exact === 'number' || typeof exact === 'bigint') return [exact, String(exact)]
  return orElse(() => (typeof exact === 'string' ? [exact, parseJson(exact)] : [exact]), [exact])
}
