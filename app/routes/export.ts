import { open, rm } from 'node:fs/promises'
import { Readable } from 'node:stream'
import { clip } from '#lib/wording'
import { defineRoute, HostError, type Route, unwrap, z } from '#sdk'
import type { Engine } from '../../core/engine.ts'
import { requireOperator } from '../../core/identity/team.ts'
import type { Exported } from '../../plugins/record/methods.ts'
import { overHttp } from './calls.ts'

export function exportRoute({ sessions, router, dispatch }: Pick<Engine, 'sessions' | 'router' | 'dispatch'>): Route {
  return defineRoute({
    method: 'POST',
    path: '/v1/sessions/:id/crate',
    operationId: 'downloadCrate',
    summary:
      'Download a crate, without claiming the session. Labhost-Warning says what it lacks. It takes an operator token.',
    body: z.strictObject({ only: z.array(z.string()).optional().describe('Paths, or the ids of versions.') }),
    mediaType: 'application/zip',
    async handle({ principal, params, body, http }) {
      requireOperator(principal, 'download a crate')
      const session = sessions.catalog.find(principal, params.id)
      const caller = { ...overHttp(principal), session, frameId: session.id, signal: http.req.raw.signal }
      const request = [caller, 'session_export', { ...body, format: 'crate' }] as const
      // Only the process that holds a session knows its credentials, and so can keep them out.
      const isHeld = sessions.summary(principal, session.id).owner !== null
      const outcome = await (isHeld ? router.call(principal, ...request) : dispatch(...request))
      const { path, bytes, gaps, unsearched } = unwrap(outcome) as Exported

      const file = await open(path)
      await rm(path, { force: true })
      if ((await file.stat()).size !== bytes) {
        await file.close()
        throw new HostError('conflict', 'Another export of this session ended at the same time. Try again.')
      }
      return http.body(Readable.toWeb(file.createReadStream()) as ReadableStream, 200, {
        'Content-Type': 'application/zip',
        'Content-Length': String(bytes),
        'Labhost-Warning': String(new URLSearchParams({ text: clip([...gaps, ...unsearched].join(' '), 1000) })),
      })
    },
  })
}
