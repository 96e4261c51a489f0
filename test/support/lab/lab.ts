import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { createHost } from 'labhost'
import { flags } from '../declarations.ts'
import { foldedOutput, scoredOutput } from '../wrapper-output.ts'
import { startUpstreams } from './upstreams.ts'

const noIndex = { PIP_NO_INDEX: '1', PIP_CONFIG_FILE: '/dev/null' }

export type Lab = Awaited<ReturnType<typeof openLab>>

/**
 * The config of a host with every bundled plugin and flag, whose whole world is `folder` and one loopback server.
 * Its `env` inherits no variable, pip has no index, and `ssh` is a stand-in that runs its script in `folder/remote`.
 */
export async function prepareLab(folder: string) {
  const at = (...names: string[]) => join(folder, ...names)
  for (const name of ['bin', 'home', 'remote']) mkdirSync(at(name), { recursive: true })
  const ssh = `#!/bin/sh\nfor script; do :; done\ncd '${at('remote')}' && HOME=$PWD exec sh -c "$script"\n`
  writeFileSync(at('bin', 'ssh'), ssh, { mode: 0o755 })
  for (const [name, output] of Object.entries({ fold: foldedOutput(), score_mutations: scoredOutput() })) {
    writeFileSync(at('remote', name), `#!/bin/sh\ncat <<'END'\n${output}END\n`, { mode: 0o755 })
  }

  const upstreams = await startUpstreams()
  const notes = { command: process.execPath, args: [fileURLToPath(new URL('mcp-server.js', import.meta.url))] }
  const config = {
    flags,
    dataDir: at('data'),
    cacheDir: at('cache'),
    workspace: at('workspace'),
    egress: { mode: 'allowlist', origins: [upstreams.url] },
    options: {
      kernel: { python: process.env.LABHOST_TEST_PYTHON, env: noIndex, packageOrigins: [] },
      science: { mirror: upstreams.url, retries: 0, requestsPerSecond: { '*': Number.MAX_VALUE } },
      llm: { baseUrl: `${upstreams.url}/model.test`, model: 'scripted', maxRetries: 0 },
      mcp: { servers: { notes: { ...notes, saveCalls: true } } },
      'remote-compute': { targets: { box: { host: 'box.invalid', pollSeconds: 0.02 } } },
    },
  }
  return { config, env: { HOME: at('home'), PATH: `${at('bin')}:/usr/bin:/bin` }, upstreams }
}

/** That host, in this process. */
export async function openLab(folder: string) {
  const { config, env, upstreams } = await prepareLab(folder)
  const logs: string[] = []
  const host = await createHost(config, { env, attended: true, log: (line) => logs.push(line) })

  // The person who is asked allows everything, and for the whole project where that is on offer.
  const person = setInterval(async () => {
    for (const { id, scopes } of await host.listApprovals()) {
      await host.answerApproval(id, { decision: 'allow', scope: scopes.includes('project') ? 'project' : 'once' })
    }
  }, 5)

  async function close() {
    clearInterval(person)
    await host.close().finally(upstreams.close)
  }
  return { host, folder, url: upstreams.url, logs, close }
}
