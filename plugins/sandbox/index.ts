import { type Launcher, launchers } from 'labhost/plugins/kernel/contract'
import { contribute, definePlugin, defineService } from '#sdk'
import { installer, sandbox } from './contract.ts'
import { connect, connectHandler } from './network/method.ts'
import { kernelReach } from './network/reach.ts'
import { Options } from './options.ts'

const launcher = defineService<Launcher>('sandbox.launcher')

export default definePlugin({
  id: 'sandbox',
  apiVersion: 1,
  summary: 'Runs kernels on this machine, with only their own files, and a proxy as their way out.',
  options: Options,
  optionsUnder: 'kernel',
  methods: { connect },
  provides: { sandbox, launcher, installer },
  contributes: [contribute(launchers, { id: 'local', value: launcher })],
  network: ({ options, settings }) => kernelReach(options, settings),
  async activate(context) {
    const [{ LocalSandbox }, { LocalLauncher }] = await Promise.all([import('./sandbox.ts'), import('./launcher.ts')])
    const sandbox = new LocalSandbox(context.settings, context.options)
    const launcher = new LocalLauncher(context, sandbox)
    context.onDispose(() => sandbox.close())
    return { sandbox, launcher, installer: launcher, connect: connectHandler }
  },
  preflight: async ({ settings, options }) => (await import('./detect.ts')).checkSandbox(settings, options),
})
