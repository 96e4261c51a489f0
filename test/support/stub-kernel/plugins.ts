// A language and a launcher, written as a third party would: with only the package's own exports.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { contribute, definePlugin, defineService } from 'labhost'
import {
  type KernelProcess,
  type Language,
  type Launcher,
  type LaunchRequest,
  languages,
  launchers,
  localChannels,
} from 'labhost/plugins/kernel/contract'

const script = fileURLToPath(new URL('kernel.js', import.meta.url))
const root = fileURLToPath(new URL('../../..', import.meta.url))
const executable = realpathSync(process.execPath)

const stub: Language = {
  interruptMode: 'signal',
  runtime: async () => ({
    version: '1.0',
    program: {
      executable,
      folders: [dirname(dirname(executable)), dirname(script), join(root, 'package.json'), join(root, 'node_modules')],
    },
    introduction: [{ kind: 'interpreter', message: 'Stub 1.0.' }],
    notices: [],
    argv: (connectionFile) => [executable, script, connectionFile],
    bootCode: ({ socket, token }) => `boot ${JSON.stringify({ socket, token })}`,
    inspectionCode: (_, marker) => `list ${marker}`,
    packages: () => ({}),
    fingerprint: () => '',
    compile: async () => null,
  }),
}

const language = defineService<Language>('stub.language')

export const stubLanguage = definePlugin({
  id: 'stub',
  apiVersion: 1,
  provides: { language },
  contributes: [contribute(languages, { id: 'stub', value: language })],
  activate: () => ({ language: stub }),
})

async function launchBare({ session, program, argv, onBridgeConnection }: LaunchRequest): Promise<KernelProcess> {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bare-'))
  const socket = join(folder, 'bridge')
  const bridge = createServer(onBridgeConnection).listen(socket)
  await once(bridge, 'listening')
  const channels = await localChannels(folder, 'tcp')
  const [command, ...args] = argv(channels.file)
  const env = { HOME: folder, ...program.env, STARTED_BY: 'bare' }
  const child = spawn(command, args, { cwd: session.workspace, env, stdio: 'ignore' })
  const exited = once(child, 'exit').then(([code, signal]) => {
    bridge.close()
    rmSync(folder, { recursive: true, force: true })
    return `the bare launcher saw it end with ${signal ?? code}`
  })
  return {
    channels,
    bootSettings: { socket, workspace: session.workspace },
    exited,
    log: () => '',
    signal: (name) => void child.kill(name),
    async end() {
      child.kill('SIGKILL')
      await exited
    },
  }
}

const launcher = defineService<Launcher>('bare.launcher')

export const bareLauncher = definePlugin({
  id: 'bare',
  apiVersion: 1,
  provides: { launcher },
  contributes: [contribute(launchers, { id: 'bare', value: launcher })],
  activate: () => ({
    launcher: {
      launch: launchBare,
      fingerprint: async () => '',
      sandbox: async () => ({ kind: null, direct_network: true, reason: 'It runs bare.' }),
      whyNotMountable: () => undefined,
    } satisfies Launcher,
  }),
})
