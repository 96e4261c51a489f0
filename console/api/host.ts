import { nullIf } from '../../sdk/error-codes.ts'
import { type Params, queryString } from '../route.ts'
import { transport } from './connection.ts'
import type * as Api from './types.ts'

/** A tunnel that has died can leave a request hanging for ever. */
const promptly = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(30_000) })
const get = <Reply>(path: string): Promise<Reply> => transport().json('GET', path, promptly())
const list = <Item>(key: string): Promise<Item[]> => transport().field(key, 'GET', `/v1/${key}`, promptly())
const pathOf = (collection: string, id: string): string => `/v1/${collection}/${encodeURIComponent(id)}`

/** The routes of the HTTP API that the console uses. */
export const host = {
  me: () => get<Api.Identity>('/v1/me'),
  plugins: () => get<Api.PluginListing>('/v1/plugins'),
  audit: (filter: Params) => get<Api.AuditPage>(`/v1/audit${queryString(filter)}`),

  sessions: () => list<Api.SessionSummary>('sessions'),
  session: (id: string) => get<Api.SessionSummary>(pathOf('sessions', id)),
  openSession: (body: Api.SessionRequest) => transport().field<string>('id', 'POST', '/v1/sessions', { body }),
  crate: (id: string, only: string[]) =>
    transport().request('POST', `${pathOf('sessions', id)}/crate`, { body: { only } }),
  timeline: (id: string, before?: number) =>
    get<Api.TimelinePage>(`${pathOf('sessions', id)}/timeline${queryString({ before })}`),
  events: (id: string, after: number, signal: AbortSignal) =>
    transport().follow(`${pathOf('sessions', id)}/events`, after, signal),

  approvals: () => list<Api.Approval>('approvals'),
  answer: (id: string, body: Api.Answer) => transport().json<Api.Answered>('POST', pathOf('approvals', id), { body }),
  rules: () => list<Api.Rule>('rules'),
  addRule: ({ id: _, created_by: __, ...body }: Api.Rule) => transport().json('POST', '/v1/rules', { body }),
  removeRule: (id: string) => transport().json('DELETE', pathOf('rules', id)),

  /** Looks, and leaves the session with whoever holds it. */
  view: <Name extends Api.MethodName>(session: string | undefined, method: Name, body: Api.Input<Name>) =>
    transport().field<Api.Result<Name>>('result', 'POST', `/v1/views/${method}${queryString({ session })}`, { body }),
  /** Acts, and so resumes the session if no process holds it. */
  call: <Name extends Api.MethodName>(session: string, method: Name, body: Api.Input<Name>) =>
    transport().field<Api.Result<Name>>('result', 'POST', `${pathOf('sessions', session)}/call/${method}`, { body }),
}

/** For what a session may not have, or a host may lack the plugin for. */
export function orNothing<Value>(reply: Promise<Value>): Promise<Value | null> {
  return reply.catch(nullIf('not_found', 'unknown_method'))
}
