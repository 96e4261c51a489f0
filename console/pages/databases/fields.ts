interface Schema {
  type?: string | string[]
  enum?: unknown[]
  anyOf?: Schema[]
  description?: string
  default?: unknown
}

export interface Field {
  name: string
  type: string
  choices?: string[]
  help?: string
  isRequired: boolean
  usual: string
}

export function asTyped(value: unknown): string {
  return [value ?? []].flat().join(', ')
}

/** A field of a form for each argument of a JSON Schema. */
export function fieldsOf(schema: Record<string, unknown>): Field[] {
  const { properties = {}, required = [] } = schema as { properties?: Record<string, Schema>; required?: string[] }
  return Object.entries(properties).map(([name, outer]) => {
    const { type = 'string', enum: choices, description, default: usual } = { ...outer.anyOf?.[0], ...outer }
    return {
      name,
      type: String([type].flat()[0]),
      choices: type === 'boolean' ? ['true', 'false'] : choices?.map(String),
      help: description,
      isRequired: required.includes(name),
      usual: asTyped(usual),
    }
  })
}

/** A field that was left blank is not given. What is not of its type stays text, for the host to refuse by name. */
export function inputFrom(fields: Field[], typed: Record<string, string>): Record<string, unknown> {
  const given = fields.flatMap(({ name, type }) => (typed[name] ? [[name, valueIn(type, typed[name])]] : []))
  return Object.fromEntries(given)
}

function valueIn(type: string, text: string): unknown {
  if (type === 'array') return text.split(/[,;\t\r\n]/).flatMap((item) => item.trim() || [])
  if (type === 'boolean') return text === 'true'
  return (type === 'integer' || type === 'number') && String(Number(text)) === text ? Number(text) : text
}
