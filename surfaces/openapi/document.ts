import { z } from 'zod'
import { errorStatus } from '../../sdk/errors.ts'
import type { MethodDescription } from '../../sdk/method.ts'
import { version } from '../../sdk/version.ts'
import { coreRoutes } from './core-routes.ts'
import { type Route, schemaOf } from './route.ts'

function methodRoute(
  { name, summary, input_schema, output_schema }: MethodDescription,
  schemas: Record<string, object>,
): Route {
  return {
    verb: 'post',
    path: `/v1/sessions/{id}/call/${name}`,
    operationId: name,
    summary,
    body: component(`${name}.input`, input_schema, schemas),
    reply: {
      type: 'object',
      required: ['result'],
      properties: { result: component(`${name}.output`, output_schema, schemas) },
    },
  }
}

/** A schema's own references start from its root, which moves when it joins the document. */
function component(name: string, schema: object, schemas: Record<string, object>): object {
  const $ref = `#/components/schemas/${name}`
  schemas[name] = JSON.parse(JSON.stringify(schema), (key, value) =>
    key === '$ref' && typeof value === 'string' ? value.replace(/^#/, $ref) : value,
  )
  return { $ref }
}

function parametersOf({ path, query }: Route): object[] {
  const inPath = [...path.matchAll(/{(\w+)}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }))
  const inQuery = Object.entries(query?.shape ?? {}).map(([name, schema]) => ({
    name,
    in: 'query',
    schema: schemaOf(schema),
  }))
  return [...inPath, ...inQuery]
}

export function openApiDocument(addedRoutes: Route[], methods: MethodDescription[]): object {
  const failure = z.object({ error: z.object({ code: z.enum(Object.keys(errorStatus)), message: z.string() }) })
  const schemas: Record<string, object> = { Failure: schemaOf(failure) }
  const content = (schema: object, mediaType = 'application/json'): object => ({ [mediaType]: { schema } })
  const paths: Record<string, object> = {}

  for (const route of [...coreRoutes(), ...addedRoutes, ...methods.map((method) => methodRoute(method, schemas))]) {
    const { verb, path, operationId, summary, body, reply, mediaType, isPublic } = route
    const operation = {
      operationId,
      summary,
      security: isPublic ? [] : undefined,
      parameters: parametersOf(route),
      requestBody: body && { content: content(body) },
      responses: {
        200: { description: 'Success.', content: content(reply, mediaType) },
        default: { description: 'A failure.', content: content({ $ref: '#/components/schemas/Failure' }) },
      },
    }
    paths[path] = { ...paths[path], [verb]: operation }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'labhost', version },
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  }
}
