import type { Context, MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { z } from 'zod'
import { parseJson } from '#lib/json'
import { errorStatus, type Failure, HostError, messageOf } from '../../sdk/errors.ts'
import type { Route } from '../../sdk/route.ts'
import { parseArguments } from '../dispatch/validate.ts'

export function respondWith(context: Context, error: Failure): Response {
  return context.json({ error }, errorStatus[error.code])
}

export function limitBody(maxBytes: number): MiddlewareHandler {
  const refuse = (context: Context): Response => {
    // The rest of the body is not read, so the connection cannot carry another request.
    context.header('Connection', 'close')
    return respondWith(context, {
      code: 'too_large',
      message: `The request body is over ${maxBytes} bytes. Send less, or raise limits.requestBytes.`,
    })
  }
  const countWhileReading = bodyLimit({ maxSize: maxBytes, onError: refuse })
  return async (context, next) => {
    // Counting turns the body into a web stream, which is slow, so a declared length is believed.
    if (context.req.header('transfer-encoding')) return countWhileReading(context, next)
    return Number(context.req.header('content-length')) > maxBytes ? refuse(context) : next()
  }
}

/** What a request holds, checked against the route's schemas. */
export async function readInput(
  { req }: Context,
  { query, body }: Route,
  maxDepth: number,
): Promise<{ query: unknown; body: unknown }> {
  const check = (schema: z.ZodType, given: unknown): unknown =>
    schema instanceof z.ZodObject ? parseArguments(`${req.method} ${req.path}`, schema, given, maxDepth) : given
  return {
    // An empty parameter counts as not given, as it is in a form that was left blank.
    query: query && check(query, Object.fromEntries(Object.entries(req.query()).filter(([, value]) => value !== ''))),
    body: body && check(body, await readJson(req)),
  }
}

/** An empty body is an empty object. */
async function readJson(request: Context['req']): Promise<unknown> {
  try {
    return parseJson((await request.text()).trim() || '{}')
  } catch (error) {
    throw new HostError('invalid_input', `The request body is not valid JSON: ${messageOf(error)}`)
  }
}
