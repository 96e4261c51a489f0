// Builds a crate's environment in a host of its own, since the one that runs its cells has no network.

import { channelOf, environments, type Lock, type Plan } from 'labhost/plugins/environments/contract'
import {
  kernelReach,
  packageSources,
  packageVariable,
  packageVariables,
  SandboxOptions,
  withoutLogin,
} from 'labhost/plugins/sandbox/contract'
import { defineMethod, definePlugin, type Plugin, type Settings, z } from '#sdk'
import type { Archive } from './archive.ts'

export const install = defineMethod({
  name: 'replay_install',
  summary: "Build the environment of a crate's lock.",
  output: z.object({ gaps: z.array(z.string()) }),
  policy: { effect: 'write', default: 'allow' },
  timeout: null,
})

export function installer(
  archive: Archive,
  lock: Lock,
  plan: Plan | undefined,
  onProgress: (line: string) => void,
): Plugin {
  const packed = plan && { plan, open: ({ sha256 }: { sha256: string }) => archive.content(sha256) }
  return definePlugin({
    id: 'replay-installer',
    apiVersion: 1,
    methods: { install },
    needs: { environments },
    activate: ({ needs }) => ({
      async install(_, who) {
        const built = await needs.environments.rebuild({ who, onProgress }, lock, { mayBuild: true, packed })
        return { gaps: built?.gaps ?? [] }
      },
    }),
  })
}

/**
 * Where the packages would come from, and the config of a host that can reach only those. An address that only the
 * crate names may be a public one and no other.
 */
export function sourcesOf(
  lock: Lock,
  settings: Settings,
  kernel: Record<string, unknown> = {},
): { shown: string[]; domains: string[]; options: object } {
  const given = SandboxOptions.strip().parse(kernel)
  const options = {
    env: packageVariables(given.env),
    passEnv: given.passEnv.filter((name) => packageVariable.test(name)),
  }
  const { indexes, find_links, channels, channel_alias } = packageSources(settings, options)
  const forPython =
    lock.conda.length > 0 ? [] : channels.map((name) => (name.includes('://') ? name : `${channel_alias}/${name}`))
  const locked = [...lock.conda, ...lock.conda_added].map(channelOf)
  const usual =
    indexes.some((index) => index.startsWith('https://pypi.org')) || kernel.packageOrigins ? given.packageOrigins : []
  const shown = [...new Set([...indexes, ...find_links, ...usual, ...locked, ...forPython].map(withoutLogin))]

  const own = [...kernelReach(given, settings).origins, ...settings.egress.origins]
  const urls = shown.flatMap((source) => (/^https?:/.test(source) && URL.canParse(source) ? new URL(source) : []))
  const packageOrigins = [...new Set(urls.map(({ origin }) => origin))].filter((origin) => own.includes(origin))
  const domains = urls.flatMap(({ origin, hostname }) =>
    !own.includes(origin) && /\.[a-z][\w-]*$/.test(hostname) ? hostname : [],
  )
  return {
    shown: shown.filter((source) => source !== 'https://pypi.org'),
    domains,
    options: { ...options, packageOrigins },
  }
}
