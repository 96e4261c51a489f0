import { createReadStream, statSync } from 'node:fs'
import { buildingFor, filenameOf, filesOf, type Lock, type Plan } from 'labhost/plugins/environments/contract'
import type { Call } from '#sdk'
import type { Context } from '../needs.ts'
import type { CrateFile } from './crate-files.ts'
import type { History } from './history.ts'

/** Fetches the packages of each lock. They are as their sources publish them, so they are not searched for secrets. */
export async function packagesOf(
  context: Context,
  call: Call,
  history: History,
  locks: Lock[],
): Promise<{ plans: Plan[]; files: CrateFile[] }> {
  const plans: Plan[] = []
  const files = new Map<string, CrateFile>()
  for (const lock of locks) {
    const { plan, gaps, pathOf } = await context.needs.environments.pack(buildingFor(context, call), lock)
    plans.push(plan)
    for (const gap of gaps) history.gaps.add(gap)
    for (const file of filesOf(plan)) {
      const { name, version, sha256 } = file
      files.set(sha256, {
        entry: `packages/${sha256.slice(0, 16)}/${filenameOf(file).replace(/[^\w.-]/g, '_')}`,
        description: `The package ${name} ${version}`,
        sha256,
        bytes: statSync(pathOf(file)).size,
        open: () => createReadStream(pathOf(file)),
      })
    }
  }
  return { plans, files: [...files.values()] }
}
