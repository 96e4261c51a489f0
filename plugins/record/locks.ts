import { Lock, platform } from 'labhost/plugins/environments/contract'
import type { Environment } from './format.ts'

/** Format 1 has only versions, and those are enough to build from. Undefined unless they are a Python's. */
export function lockOfVersions({ python, packages }: Environment): Lock | undefined {
  const unhashed = { source: 'index', sha256: null, contents_sha256: null }
  const listed = Object.entries(packages).map(([name, version]) => ({ name, version, ...unhashed }))
  return Lock.safeParse({ platform, python, packages: listed, conda: [], conda_added: [], variables: {} }).data
}
