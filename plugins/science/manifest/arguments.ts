import { z } from '#sdk'
import { filter } from '../kit/filters.ts'
import { firstMatch } from './functions.ts'
import type { Argument, Operation } from './schema.ts'

const maxItems = 10_000

export function shapeOf({ input = {} }: Operation): z.ZodRawShape {
  const entries = Object.entries(input).map(([name, given]) => {
    const argument: Argument = typeof given === 'string' ? { help: given } : given
    const { help, choices, optional, default: usual } = argument
    const schema = schemaOf(argument)
    const whole = usual === undefined ? (optional ? schema.optional() : schema) : schema.prefault(usual)
    return [name, whole.describe(choices ? `${help} One of: ${choices.join(', ')}.` : help)]
  })
  return Object.fromEntries(entries)
}

function schemaOf({ type = 'string', help, choices, pattern }: Argument): z.ZodType {
  if (type === 'integer') return filter.whole(help)
  if (type === 'number' || type === 'boolean') return filter[type](help)
  const fits = (text: string): boolean => !pattern || firstMatch(`(?i)^((?:${pattern}))$`, text) !== null
  const text = z
    .string()
    .trim()
    .min(1)
    .max(type === 'list' ? 500 : 100_000)
    .refine(fits, `not of the right form. ${help}`)
  // An id is often a number in the user's own table.
  const item = choices
    ? filter.choice(help, choices)
    : z.preprocess((value) => (Number.isSafeInteger(value) ? String(value) : value), text)
  return type === 'list' ? z.preprocess(itemsOf, z.array(item).min(1).max(maxItems)) : item
}

/** A list may be pasted as one text. Blanks and repeats are left out. */
function itemsOf(value: unknown): unknown {
  const items = typeof value === 'string' ? value.split(/[\r\n\t,;]/) : typeof value === 'number' ? [value] : value
  if (!Array.isArray(items)) return value
  return [
    ...new Set(
      items
        .map((item) => (typeof item === 'string' ? item.trim() : item))
        .filter((item) => item !== '' && item !== null),
    ),
  ]
}
