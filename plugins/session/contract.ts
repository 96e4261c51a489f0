import { defineService, type Session } from '#sdk'

export interface SessionHistory {
  /** When the session last forked or began a revert, in epoch milliseconds, or 0. Earlier work met other files. */
  branchedAt(session: Session): number
}

export const sessionHistory = defineService<SessionHistory>('session.history')
