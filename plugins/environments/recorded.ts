// From the lock that a session recorded, back to files that can be installed.

import { existsSync, readFileSync } from 'node:fs'
import { HostError, messageOf, replaceFile } from '#sdk'
import type { Builder } from './builder.ts'
import { withR } from './conda-r.ts'
import type { Environment, Planned } from './contract.ts'
import {
  type CondaPackage,
  channelOf,
  filesOf,
  isSource,
  type Lock,
  minorOf,
  type Plan,
  platform,
  pythonAmong,
} from './lock.ts'

/** With `isPortable`, it relies on nothing that this machine has, and so takes Python from conda. */
export async function planFor(builder: Builder, lock: Lock, isPortable = false): Promise<Planned> {
  const { solver } = builder
  const gaps = lock.packages.flatMap(({ name, source }) =>
    source === 'local'
      ? `${name} was installed from a folder or an address, and not from an index, so it is left out.`
      : [],
  )
  const forHere = async (packages: CondaPackage[]): Promise<CondaPackage[]> => {
    if (lock.platform === platform || packages.length === 0) return packages
    const wanted = packages.filter(({ name, is_leaf }) => is_leaf || name === 'python')
    const channels = new Set(packages.map(channelOf))
    return solver.conda(
      wanted.map(({ name, version }) => `${name}==${version}`),
      [...channels],
    )
  }
  builder.onProgress('Finding the recorded packages.')
  let conda = await forHere(lock.conda)
  const conda_added = await withR(builder, lock, await forHere(lock.conda_added), gaps)
  const here = await builder.localPython((version) => minorOf(version) === minorOf(lock.python))
  if (!pythonAmong(conda) && (isPortable || !here)) {
    conda = await solver
      .conda([`python==${lock.python}`], [])
      .catch(() => solver.conda([`python=${minorOf(lock.python)}`], []))
      .catch((error) => {
        if (!here) throw error
        gaps.push(`Python itself is left out, so a replay needs its own ${minorOf(lock.python)}. ${messageOf(error)}`)
        return []
      })
  }

  const { python, variables } = lock
  const base = lock.conda.length === 0 && here ? here : await builder.basePython({ conda, python })
  const fromIndex = lock.packages.filter(({ source }) => source === 'index')
  const requirements = fromIndex.map(({ name, version }) => `${name}==${version}`)
  const exactly = lock.platform === platform ? fromIndex.flatMap(({ sha256 }) => sha256 ?? []) : []
  const { files, unavailable } = await solver.pypi({ requirements, exactly }, base, false)
  for (const requirement of unavailable) gaps.push(`No index that was asked has ${requirement}, so it is left out.`)
  for (const { name, sha256 } of exactly.length > 0 ? fromIndex : []) {
    if (sha256 && files.some((file) => file.name === name && file.sha256 !== sha256))
      gaps.push(`The index has another file for ${name} than the one that the lock names.`)
  }

  const plan: Plan = { platform, python, conda, conda_added, pypi: files, variables }
  if (!isPortable) return { plan, gaps }
  for (const { name } of files.filter(isSource)) gaps.push(`${name} has no wheel, so building it needs a network.`)
  const needsInstaller = conda.length + conda_added.length > 0
  const [installer] = needsInstaller ? (await solver.pypi({ requirements: ['py-rattler'] }, base, false)).files : []
  await builder.download(filesOf({ ...plan, installer }))
  return { plan: { ...plan, installer }, gaps }
}

/** The same lock gives the same environment, with no need to ask an index again. */
export async function rebuild(
  builder: Builder,
  lock: Lock,
  packed: Plan | undefined,
  mayBuild: boolean,
): Promise<{ environment: Environment; gaps: string[] } | undefined> {
  const file = builder.store.planFile(lock)
  const known = packed
    ? { plan: packed, gaps: [] }
    : existsSync(file) && (JSON.parse(readFileSync(file, 'utf8')) as Planned)
  const isBuilt = known && (await builder.isBuilt(known.plan))
  if (!isBuilt && !mayBuild) return undefined
  const { plan, gaps } = known && (isBuilt || packed) ? known : await planFor(builder, lock)
  if (!plan.pypi.some(({ name }) => name === 'ipykernel') && !plan.conda.some(({ name }) => name === 'ipykernel'))
    throw new HostError('unavailable', `The environment would have no ipykernel. ${gaps.slice(-3).join(' ')}`.trim())
  const environment = await builder.build(plan)
  if (!packed) replaceFile(file, JSON.stringify({ plan, gaps }))
  for (const layer of builder.held) builder.store.noteUser(layer)
  return { environment, gaps }
}
