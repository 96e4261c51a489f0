import type { Connection, HostEvent, MethodDescription, SessionHandle, SessionSummary } from '#sdk'
import { HostError } from '#sdk/errors'
import { type ClientOptions, createTransport } from './transport.ts'

export type { ClientOptions, Connection, HostEvent, MethodDescription, SessionHandle, SessionSummary }
export { HostError }

export type Client = Connection

/**
 * A client of a running host. It needs only `fetch`, so it works in a browser too.
 *
 * @example
 * const session = await createClient({ url, token }).openSession()
 * const cell = await session.call('kernel.execute', { code: '1 + 1' })
 */
export function createClient(options: ClientOptions): Client {
  const { json, field, follow, hold } = createTransport(options)
  const pathOf = (session: string): string => `/v1/sessions/${encodeURIComponent(session)}`
  const handleOf = (id: string): SessionHandle => ({
    id,
    call: (method, body = {}, options = {}) =>
      field('result', 'POST', `${pathOf(id)}/call/${encodeURIComponent(method)}`, { ...options, body }),
    events: ({ after = 0, signal } = {}) => follow(`${pathOf(id)}/events`, after, signal),
  })

  return {
    openSession: async (body = {}) => handleOf(await field('id', 'POST', '/v1/sessions', { body })),
    resumeSession: async (idOrName) => handleOf(await field('id', 'GET', pathOf(idOrName))),
    attach: (idOrName, options) => hold(`${pathOf(idOrName)}/attach`, options),
    listSessions: () => field('sessions', 'GET', '/v1/sessions'),
    deleteSession: async (idOrName) => void (await field('ok', 'DELETE', pathOf(idOrName))),
    listApprovals: () => field('approvals', 'GET', '/v1/approvals'),
    answerApproval: (id, body) => json('POST', `/v1/approvals/${encodeURIComponent(id)}`, { body }),
    listRules: () => field('rules', 'GET', '/v1/rules'),
    removeRule: async (id) => void (await field('ok', 'DELETE', `/v1/rules/${encodeURIComponent(id)}`)),
    createSignInCode: () => json('POST', '/v1/sign-in-codes'),
    listMethods: () => field('methods', 'GET', '/v1/methods'),
  }
}
