import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import type { ParamKeys } from 'hono/types'
import type { z } from 'zod'
import type { Principal, Session } from './call.ts'
import type { Connection } from './connection.ts'
import { defineExtensionPoint, type Service } from './refs.ts'

export interface HttpEnv {
  Bindings: HttpBindings
  Variables: {
    principal: Principal
    /** A stream may outlast its token. */
    isStillValid: () => boolean
  }
}

/** The host, as a route reaches it. */
export interface RouteHost {
  /** Calls made through it pass the dispatcher, and the audit names their surface. */
  connect(principal: Principal, surface: string): Connection
  /** A session by id, whoever holds it. */
  session(id: string): Session
  /** Whether a client is attached to the session. */
  hasClient(id: string): boolean
  /** Aborts when the host cancels its work. */
  readonly stopping: AbortSignal
}

export interface RouteRequest<Path extends string = string, Query = unknown, Body = unknown> {
  /** Who holds the token. A public route has none. */
  readonly principal: Principal
  readonly params: Record<ParamKeys<Path>, string>
  readonly query: Query
  readonly body: Body
  readonly host: RouteHost
  /** For headers and streams. */
  readonly http: Context<HttpEnv>
}

/** What it returns is sent as JSON, unless it is a `Response`. */
export type RouteHandler<Request = RouteRequest, Reply = unknown> = (
  request: Request,
) => Reply | Response | Promise<Reply | Response>

/** One declaration both serves a route and describes it. */
export interface Route<
  Path extends string = string,
  Query extends z.ZodObject = z.ZodObject,
  Body extends z.ZodObject | z.ZodUnknown = z.ZodObject | z.ZodUnknown,
  Reply extends z.ZodType = z.ZodType,
> {
  method: 'GET' | 'POST' | 'DELETE' | 'ALL'
  /** A Hono pattern, such as `/v1/sessions/:id`. */
  path: Path
  /** A route with none is left out of the OpenAPI document. */
  operationId?: string
  summary?: string
  /** It needs no token. */
  isPublic?: boolean
  query?: Query
  /** With `z.unknown()`, the handler gets the JSON as it came, and must check it. */
  body?: Body
  reply?: Reply
  /** That of a reply which is not JSON. */
  mediaType?: string
  /** Name a service of your plugin, if the handler needs the plugin to be active. */
  handle:
    | RouteHandler<RouteRequest<Path, z.output<Query>, z.output<Body>>, NoInfer<z.output<Reply>>>
    | Service<RouteHandler>
}

/** The routes that plugins add to the HTTP API. */
export const routes = defineExtensionPoint<Route>('http.routes')

/**
 * @example
 * const hello = defineRoute({ method: 'GET', path: '/hello/:name', handle: ({ params }) => ({ hello: params.name }) })
 * export default definePlugin({ id: 'hello', apiVersion: 1, contributes: [contribute(routes, { id: 'hello', value: hello })] })
 */
export function defineRoute<
  const Path extends string,
  Query extends z.ZodObject,
  Body extends z.ZodObject | z.ZodUnknown,
  Reply extends z.ZodType,
>(route: Route<Path, Query, Body, Reply>): Route {
  return route as unknown as Route
}
