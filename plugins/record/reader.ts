import { stringifyJson } from '#lib/json'
import { redacted } from '#lib/masking'
import { type Database, HostError } from '#sdk'
import type { TapeReader } from './contract.ts'
import { allOf, entryAt, entryIds, tapeBlobs } from './store.ts'

export function createReader(db: Database): TapeReader {
  const damaged = (how: string): HostError => new HostError('failed', `The tape's copy ${how}.`)
  return {
    inputs(caller, id) {
      const blobs = tapeBlobs(caller).inSession(id)
      const kept = new Map(allOf(db, { id }, 'input').map(({ path, stamp, sha256 }) => [`${stamp} ${path}`, sha256]))
      return ({ path, stamp }) => {
        const sha256 = kept.get(`${stamp} ${path}`)
        return sha256 && blobs.has(sha256) ? { sha256, open: () => blobs.get({ sha256, damaged }).stream() } : undefined
      }
    },
    ownCellId: (id) => id,
    answers: async (session, cellIds) =>
      entryIds(db, session, 'call').flatMap((id) => {
        const { cell_id, method, args, outcome } = entryAt<'call'>(db, id)
        const isWanted = cell_id && cellIds.has(cell_id) && !stringifyJson(outcome).includes(redacted)
        return isWanted ? { cell_id, method, args, outcome } : []
      }),
  }
}
