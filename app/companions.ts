import type { Plugin } from '#sdk'
import protein from '../plugins/protein/index.ts'
import remoteKernel from '../plugins/remote-kernel/index.ts'

/** A config that lists remote-compute gets remote sessions, `fold` and `score_mutations` with it. */
export function withCompanions(listed: readonly Plugin[]): readonly Plugin[] {
  const ids = listed.map((plugin) => plugin?.id)
  const lacking = [protein, remoteKernel].filter(({ id }) => !ids.includes(id))
  return ids.includes('remote-compute') ? [...listed, ...lacking] : listed
}
