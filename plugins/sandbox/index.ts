import { launchers } from 'labhost/plugins/kernel/contract'
import { contribute, definePlugin } from '#sdk'
import { sandbox } from './contract.ts'
import { connect, connectHandler } from './network/method.ts'
import { kernelReach } from './network/reach.ts'
import { Options } from './options.ts'

export default definePlugin({
  id: 'sandbox',
  apiVersion: 1,
  summary: 'Runs kernels on this machine, with only their own files, and a proxy as their way out.',
  options: Options,
  optionsUnder: 'kernel',
  methods: { connect },
  provides: { sandbox },
  contributes: [contribute(launchers, { id: 'local', value: sandbox })],
  network: ({ options, settings }) => kernelReach(options, settings),
  async activate(context) {
    const sandbox = new (await import('./launcher.ts')).LocalLauncher(context)
    context.onDispose(() => sandbox.close())
    return { sandbox, connect: connectHandler }
  },
  preflight: async ({ settings, options }) => (await import('./detect.ts')).checkSandbox(settings, options),
})
