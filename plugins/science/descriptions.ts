// What callers are told of a database and its operations.

import type { Capability } from 'labhost/plugins/capabilities/contract'
import { z } from '#sdk'
import type { Connector } from './kit/connector.ts'
import { exampleId } from './kit/ids.ts'
import { operationNames } from './kit/wording.ts'
import type { Database } from './methods.ts'

export function describeDatabase(connector: Connector): Database {
  const {
    id,
    source,
    summary,
    domain,
    type,
    licence = null,
    cite = null,
    filters = {},
    downloads = {},
    probe,
  } = connector
  const help = Object.entries(filters).map(([name, schema]) => [name, z.globalRegistry.get(schema)?.description ?? ''])
  return {
    id,
    source,
    summary,
    domain,
    type,
    licence,
    cite,
    operations: operationNames(connector),
    filters: Object.keys(filters),
    filter_help: Object.fromEntries(help),
    formats: Object.keys(downloads),
    example: { query: probe?.query ?? '', id: exampleId(connector) },
  }
}

export function describeOperations(
  connector: Connector,
): (Capability & { keywords?: string; example_input: Record<string, unknown> })[] {
  const { id, source, summary, type, filters = {}, operations = {}, keywords, probe } = connector
  const optional = Object.fromEntries(
    Object.entries(filters).map(([name, schema]) => [
      name,
      z.optional(schema).describe(z.globalRegistry.get(schema)?.description ?? ''),
    ]),
  )
  const usual = {
    search: {
      summary,
      keywords: keywords?.search,
      input: { query: z.string(), ...optional },
      probe: { input: { query: probe?.query, ...probe?.filters } },
    },
    fetch: {
      summary: `The ${type.replaceAll('_', ' ')} of each id, from ${source}.`,
      keywords: keywords?.fetch,
      input: { ids: z.array(z.string()).describe(`Such as ${exampleId(connector)}.`) },
      probe: { input: { ids: [exampleId(connector)] } },
    },
  }
  return operationNames(connector).map((name) => {
    const { summary, keywords, input, probe } = operations[name] ?? usual[name as keyof typeof usual]
    const given = Object.entries(probe.input).map(([key, value]) => `${key}=${inPython(value)}`)
    const example = `host.science.${id.replaceAll('-', '_')}.${name}(${given.join(', ')})`
    return { name, summary, keywords, input_schema: schemaOf(input), example, example_input: probe.input }
  })
}

/** What an argument is read into, since it is taken in many spellings. */
function schemaOf(shape: z.ZodRawShape): Record<string, unknown> {
  const { properties = {} } = z.toJSONSchema(z.object(shape), { io: 'output', unrepresentable: 'any' })
  const unset = Object.entries(shape).map(([name, schema]) => [name, z.safeParse(schema, undefined)] as const)
  for (const [name, { data }] of unset)
    if (data !== undefined) Object.assign(properties[name] as object, { default: data })
  return { type: 'object', properties, required: unset.flatMap(([name, { success }]) => (success ? [] : name)) }
}

function inPython(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inPython).join(', ')}]`
  return typeof value === 'boolean' ? (value ? 'True' : 'False') : JSON.stringify(value)
}
