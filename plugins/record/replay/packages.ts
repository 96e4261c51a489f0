// How this machine's packages stand to a recorded lock.

import { type Lock, minorOf } from 'labhost/plugins/environments/contract'
import { some } from '#lib/wording'
import type { Difference } from './report.ts'

export function isLanguage({ name, replayed }: Difference): boolean {
  return name === 'Python' || (name === 'R' && replayed !== null)
}

export function differences(recorded: Lock, here: Lock | undefined): Difference[] {
  const versions = versionsIn(here)
  return [...versionsIn(recorded)]
    .map(([name, version]) => ({ name, recorded: version, replayed: versions.get(name) ?? null }))
    .filter((each) => each.recorded !== each.replayed)
}

/** Undefined if it has all. Another patch release of a language is no reason to build. */
export function describeLack(recorded: Lock, here: Lock | undefined): string | undefined {
  const lacking = differences(recorded, here).filter(
    (each) => !isLanguage(each) || minorOf(each.replayed ?? '') !== minorOf(each.recorded ?? ''),
  )
  if (lacking.length === 0) return undefined
  const listed = lacking.map(
    ({ name, recorded, replayed }) => `${name} ${recorded}${replayed ? ` (here ${replayed})` : ''}`,
  )
  return `Packages: ${some(listed, 12)}.`
}

/** The names of those that have the recorded version, and other files. */
export function altered(recorded: Lock, here: Lock): string[] {
  const contents = new Map(
    here.packages.map(({ name, version, contents_sha256 }) => [`${name} ${version}`, contents_sha256]),
  )
  return recorded.packages.flatMap(({ name, version, contents_sha256 }) => {
    const found = contents.get(`${name} ${version}`)
    return recorded.platform === here.platform && contents_sha256 && found && found !== contents_sha256 ? name : []
  })
}

function versionsIn(lock: Lock | undefined): Map<string, string> {
  if (!lock) return new Map()
  const conda = [...lock.conda, ...lock.conda_added].filter(({ name, is_leaf }) => is_leaf && name !== 'python')
  const named = [...conda, ...lock.packages].map(({ name, version }): [string, string] => [name, version])
  const inR = lock.r?.packages.map(({ name, version }): [string, string] => [`R:${name}`, version]) ?? []
  return new Map([['Python', lock.python], ...(lock.r ? [['R', lock.r.version] as const] : []), ...named, ...inR])
}
