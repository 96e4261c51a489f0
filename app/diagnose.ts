import { isLocal } from '#lib/file-system'
import { ConfigError, type Finding, messageOf } from '#sdk'
import type { Engine } from '../core/engine.ts'

type Parts = Pick<Engine, 'settings' | 'registry' | 'store'>

export async function preflight(parts: Parts): Promise<string[]> {
  const findings = await askPlugins(parts, 'preflight')
  const problem = findings.find(({ status }) => status === 'problem')
  if (problem) throw new ConfigError(problem.message)
  return findings.filter(({ status }) => status === 'warning').map(({ message }) => message)
}

export async function diagnose(parts: Parts): Promise<Finding[]> {
  return [diagnoseStore(parts), ...(await askPlugins(parts, 'preflight')), ...(await askPlugins(parts, 'diagnose'))]
}

function diagnoseStore({ settings: { dataDir }, store }: Parts): Finding {
  const integrity = store.$client.pragma('quick_check(1)', { simple: true })
  const problem = integrity === 'ok' ? store.trouble()?.message : `The store is damaged: ${integrity}`
  if (problem) return { status: 'problem', subject: 'store', message: `${dataDir}: ${problem}` }
  const shared = ', which other machines may share, so one at a time can use it. A local disk is faster.'
  return { status: 'ok', subject: 'store', message: isLocal(dataDir) ? dataDir : dataDir + shared }
}

async function askPlugins({ registry, settings }: Parts, check: 'preflight' | 'diagnose'): Promise<Finding[]> {
  const findings: Finding[] = []
  for (const { id, declaration, options } of registry.plugins) {
    try {
      findings.push(...((await declaration[check]?.({ options, settings })) ?? []))
    } catch (error) {
      findings.push({ status: 'problem', subject: id, message: messageOf(error) })
    }
  }
  return findings
}
