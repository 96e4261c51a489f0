import { existsSync } from 'node:fs'
import { join } from 'node:path'
import {
  condaPackagesIn,
  type Environment,
  type Lock,
  type Prefix,
  type PythonPackage,
  platform,
  pythonPackagesIn,
} from 'labhost/plugins/environments/contract'
import type { Settings } from '#sdk'
import type { Interpreter } from './interpreter.ts'

interface Installed {
  /** In the order that Python searches them. */
  folders: string[]
  prefixes: Prefix[]
  environment: Environment | undefined
}

export function lockOf(
  interpreter: Interpreter,
  { folders, prefixes, environment }: Installed,
  { cacheDir }: Settings,
): Lock {
  const wheels = new Map(environment?.wheels.map(({ name, version, sha256 }) => [`${name} ${version}`, sha256]))
  const packages = new Map<string, PythonPackage>()
  for (const each of folders.flatMap((folder) => pythonPackagesIn(folder, cacheDir))) {
    const sha256 = wheels.get(`${each.name} ${each.version}`) ?? null
    if (!packages.has(each.name)) packages.set(each.name, { ...each, sha256 })
  }
  const condaWhere = (isOwn: boolean): Lock['conda'] =>
    prefixes.findLast(({ path }) => interpreter.folders.includes(path) === isOwn)?.packages ?? []
  return {
    platform,
    python: interpreter.version,
    packages: [...packages.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    conda: condaWhere(true),
    conda_added: condaWhere(false),
    variables: environment?.variables ?? {},
  }
}

/** The conda environment that the user's own interpreter is in, if it is in one. A venv on top does not count. */
export function ownPrefix({ folders: [path] }: Interpreter, { cacheDir }: Settings): Prefix[] {
  return path && existsSync(join(path, 'conda-meta')) ? [{ path, packages: condaPackagesIn(path, cacheDir) }] : []
}
