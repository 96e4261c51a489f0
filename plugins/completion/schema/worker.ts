import { parentPort } from 'node:worker_threads'
import { Ajv, type AnySchema, type ErrorObject, type Options } from 'ajv'
import { Ajv2019 } from 'ajv/dist/2019.js'
import { Ajv2020 } from 'ajv/dist/2020.js'
import draft04 from 'ajv-draft-04'
import formats from 'ajv-formats'

export interface ValidationRequest {
  schema: unknown
  value: unknown
}

export type Validation = { violations: string[] } | { unusable: string }

const violationsShown = 10

const dialects = new Map<string, new (options: Options) => Ajv>([
  ['draft-04', draft04.default],
  ['draft-06', Ajv],
  ['draft-07', Ajv],
  ['draft/2019-09', Ajv2019],
  ['draft/2020-12', Ajv2020],
])

const options: Options = {
  // JSON Schema lets a schema carry keywords of its own.
  strict: false,
  logger: false,
  allErrors: true,
  // Otherwise every object would have the property "constructor".
  ownProperties: true,
  // Otherwise 0.07 would be no multiple of 0.01.
  multipleOfPrecision: 9,
}

function validateAgainst({ schema, value }: ValidationRequest): Validation {
  try {
    const { Validator, body } = splitDialect(schema)
    // A new one each time, so that no schema can refer to another caller's by its $id.
    const validate = formats.default(new Validator(options)).compile(body)
    if (validate(value) === true) return { violations: [] }
    const errors = validate.errors ?? []
    if (errors.length === 0) return { unusable: 'it gave no verdict' }
    const more = errors.length - violationsShown
    return {
      violations: [...errors.slice(0, violationsShown).map(describe), ...(more > 0 ? [`and ${more} more`] : [])],
    }
  } catch (error) {
    return { unusable: (error as Error).message.slice(0, 500) }
  }
}

function splitDialect(schema: unknown): { Validator: new (options: Options) => Ajv; body: AnySchema } {
  if (typeof schema === 'boolean') return { Validator: Ajv2020, body: schema }
  if (typeof schema !== 'object' || schema === null || Array.isArray(schema)) throw new Error('it is not an object')
  // $async is Ajv's own keyword, and would turn the verdict into a promise.
  const { $schema, $async, ...body } = schema as Record<string, unknown>
  const dialect = /^https?:\/\/json-schema\.org\/(?:(.+)\/)?schema#?$/.exec(String($schema))
  const Validator = $schema === undefined ? Ajv2020 : dialect && dialects.get(dialect[1] ?? 'draft/2020-12')
  if (!Validator) throw new Error(`its $schema is none of ${[...dialects.keys()].join(', ')}`)
  return { Validator, body }
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues ?? params.allowedValue
  return `output${instancePath} ${message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`.slice(0, 300)
}

parentPort?.on('message', (request: ValidationRequest) => parentPort?.postMessage(validateAgainst(request)))
parentPort?.postMessage('ready')
