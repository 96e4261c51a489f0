import type { Plugin } from '#sdk'
import protein from '../plugins/protein/index.ts'

/** A config that lists remote-compute gets `fold` and `score_mutations` with it. */
export function withCompanions(listed: readonly Plugin[]): readonly Plugin[] {
  const ids = listed.map((plugin) => plugin?.id)
  return ids.includes('remote-compute') && !ids.includes(protein.id) ? [...listed, protein] : listed
}
