import type { Context, Handler } from 'hono'
import type { Engine } from '../engine.ts'
import type { Authenticated } from './auth.ts'

export type Serve = (context: Context<Authenticated>) => Response | Promise<Response>

/** Another way into the host, served beside the API. It reaches methods only through the dispatcher. */
export interface Surface {
  /** A Hono path pattern. */
  path: string
  /** Default: any. */
  method?: 'GET' | 'POST'
  /** Served with no token, and so with no principal. */
  isPublic?: boolean
  /** Runs at the first request. `engine.stopping` says when to let go. */
  load(engine: Engine): Promise<Serve>
}

export function lazily(surface: Surface, engine: Engine): Handler<Authenticated> {
  let loaded: Promise<Serve> | undefined
  return async (context) => {
    loaded ??= surface.load(engine)
    return (await loaded)(context)
  }
}
