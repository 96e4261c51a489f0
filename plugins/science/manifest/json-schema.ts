import { z } from '#sdk'
import { Manifest } from './schema.ts'

/** What editors complete a connector.yaml from, as the text of a file. */
export function manifestSchema(): string {
  const schema = z.toJSONSchema(Manifest.meta({ title: 'A labhost connector' }), { io: 'input', target: 'draft-7' })
  return `${JSON.stringify(schema, null, 2)}\n`
}
