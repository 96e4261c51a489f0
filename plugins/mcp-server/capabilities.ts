import type { z } from 'zod'
import { clip } from '#lib/wording'
import type { Notice, SessionHandle } from '#sdk'
import { leading, limits } from './limits.ts'

type Schema = z.core.JSONSchema.JSONSchema

interface Match {
  name: string
  summary: string
  input_schema: Schema
  example: string
}

const pythonTypes: Record<string, string> = {
  string: 'str',
  integer: 'int',
  number: 'float',
  boolean: 'bool',
  object: 'dict',
  null: 'None',
}

/** Methods as Python signatures, which cost a model a fraction of the tokens of their schemas. */
export async function searchCapabilities(session: SessionHandle, query: string, limit?: number): Promise<string> {
  const notices: string[] = []
  const options = { onNotice: ({ message }: Notice) => void notices.push(message) }
  const matches = query ? await session.call<Match[]>('search_capabilities', { query, limit }, options) : []
  // Each database is found as the same method, whose signature is given once.
  const described = matches.map((match) =>
    match === matches.find(({ name }) => name === match.name)
      ? describe(match)
      : `${match.summary}\n  Example: ${match.example}`,
  )
  const parts = [...notices, ...(matches.length > 0 ? described : await everyName(session))]
  const kept = leading(parts, limits.textChars)
  const more = kept.length < parts.length ? ['The rest does not fit. Search with other words.'] : []
  return [...kept, ...more].join('\n\n')
}

async function everyName(session: SessionHandle): Promise<string[]> {
  const { methods, cell_functions } = await session.call<Record<'methods' | 'cell_functions', string[]>>('capabilities')
  const names = [...methods, ...cell_functions].sort().join(', ')
  return [
    'A cell calls these as host.NAME(...). Search for one to see its arguments.',
    clip(names, limits.textChars / 2),
  ]
}

function describe({ name, summary, input_schema, example }: Match): string {
  const fields = Object.entries(input_schema.properties ?? {}).map(([key, schema]) => ({
    key,
    schema: typeof schema === 'object' ? schema : {},
  }))
  const parameters = fields.map(({ key, schema }) => {
    const fallback = input_schema.required?.includes(key) ? '' : ` = ${literal(schema.default)}`
    return `${key}: ${typeOf(schema)}${fallback}`
  })
  const notes = fields.flatMap(({ key, schema }) => (schema.description ? `${key}: ${schema.description}` : []))
  return [`host.${name}(${parameters.join(', ')})`, summary, ...notes, `Example: ${example}`].join('\n  ')
}

function typeOf(schema: unknown): string {
  const { type, items, anyOf, oneOf, enum: values, properties, required = [] } = (schema ?? {}) as Schema
  const choices = values?.map(literal) ?? (anyOf ?? oneOf)?.map(typeOf)
  if (choices) return [...new Set(choices)].join(' | ')
  if (type === 'array') return `list[${typeOf(items)}]`
  if (!properties) return pythonTypes[String(type)] ?? 'Any'
  const keys = Object.entries(properties).map(
    ([key, each]) => `${key}${required.includes(key) ? '' : '?'}: ${typeOf(each)}`,
  )
  return `{${keys.join(', ')}}`
}

function literal(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False'
  return value === undefined || value === null ? 'None' : JSON.stringify(value)
}
