// What a session's kernels ran with.

import { type Lock, minorOf } from 'labhost/plugins/environments/contract'
import type { Manifest } from '../format.ts'
import { lockOfVersions } from '../locks.ts'
import type { Setting } from '../store.ts'

/** A kernel is known by its last lock, and shares that of a later one which has all that it had. */
export function kernelsOf(
  settings: Setting[],
  generations: Set<number | null>,
): Pick<Manifest, 'kernels' | 'locks' | 'environment'> {
  const wanted = settings.filter(({ generation }) => generation === undefined || generations.has(generation))
  const kernels: Manifest['kernels'] = []
  const locks: Lock[] = []
  for (const { generation, python, packages, seed, hash_seed, processor, ...setting } of wanted.reverse()) {
    const lock = setting.lock ?? (python && packages ? lockOfVersions({ python, packages }) : undefined)
    if (!lock || kernels.some((kernel) => kernel.generation === (generation ?? 0))) continue
    const shared = locks.findIndex((later) => hasAllOf(later, lock))
    const seeds = seed && hash_seed ? { seed, hash_seed } : null
    kernels.unshift({ generation: generation ?? 0, lock: shared < 0 ? locks.push(lock) - 1 : shared, seeds, processor })
  }
  const [last] = locks
  const packages = Object.fromEntries(last?.packages.map(({ name, version }) => [name, version]) ?? [])
  return { kernels, locks, environment: last ? { python: last.python, packages } : null }
}

function hasAllOf(later: Lock, earlier: Lock): boolean {
  const contentsOf = ({ packages, conda, conda_added, variables, r }: Lock): string[] => [
    ...packages.map(({ name, version }) => `${name} ${version}`),
    ...[...conda, ...conda_added].map(({ sha256 }) => sha256),
    JSON.stringify(variables),
    ...(r ? [`R ${r.version}`, ...r.packages.map(({ name, version }) => `R:${name} ${version}`)] : []),
  ]
  const has = new Set(contentsOf(later))
  return minorOf(later.python) === minorOf(earlier.python) && contentsOf(earlier).every((each) => has.has(each))
}
