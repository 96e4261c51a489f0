import { type MethodDescription, type Route, z } from '#sdk'
import { errorStatus } from '#sdk/errors'
import { version } from '#sdk/version'
import { callPath } from './calls.ts'

const parameter = /:(\w+)/g
const schemaOf = (schema: z.ZodType): object => z.toJSONSchema(schema, { io: 'input' })
const content = (schema: object, mediaType = 'application/json'): object => ({ [mediaType]: { schema } })

export function openApiDocument(routes: Route[], methods: MethodDescription[]): Record<string, unknown> {
  const failure = z.object({ error: z.object({ code: z.enum(Object.keys(errorStatus)), message: z.string() }) })
  const schemas: Record<string, object> = { Failure: schemaOf(failure) }
  const paths: Record<string, object> = {}

  function describe(route: Omit<Route, 'handle'>, body: object | undefined, reply: object): void {
    const path = route.path.replace(parameter, '{$1}')
    const operation = {
      operationId: route.operationId,
      summary: route.summary,
      security: route.isPublic ? [] : undefined,
      parameters: parametersOf(route),
      requestBody: body && { content: content(body) },
      responses: {
        200: { description: 'Success.', content: content(reply, route.mediaType) },
        default: { description: 'A failure.', content: content({ $ref: '#/components/schemas/Failure' }) },
      },
    }
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation }
  }

  /** A schema's own references start from its root, which moves when it joins the document. */
  function component(name: string, schema: object): object {
    const $ref = `#/components/schemas/${name}`
    schemas[name] = JSON.parse(JSON.stringify(schema), (key, value) =>
      key === '$ref' && typeof value === 'string' ? value.replace(/^#/, $ref) : value,
    )
    return { $ref }
  }

  for (const route of routes.filter(({ operationId }) => operationId)) {
    const { body, reply = route.mediaType ? z.string() : z.unknown() } = route
    describe(route, body && { type: 'object', ...schemaOf(body) }, schemaOf(reply))
  }
  for (const { name, summary, input_schema, output_schema } of methods) {
    const route = { method: 'POST', path: callPath.replace(':method', name), operationId: name, summary } as const
    const properties = { result: component(`${name}.output`, output_schema) }
    describe(route, component(`${name}.input`, input_schema), { type: 'object', required: ['result'], properties })
  }
  return {
    openapi: '3.1.0',
    info: { title: 'labhost', version },
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  }
}

function parametersOf({ path, query }: Pick<Route, 'path' | 'query'>): object[] {
  const inPath = { in: 'path', required: true, schema: { type: 'string' } }
  return [
    ...[...path.matchAll(parameter)].map(([, name]) => ({ name, ...inPath })),
    ...Object.entries(query?.shape ?? {}).map(([name, schema]) => ({ name, in: 'query', schema: schemaOf(schema) })),
  ]
}
