import { RLock } from 'labhost/plugins/environments/contract'
import { pythonKernels, rSupport } from 'labhost/plugins/python/contract'
import { contribute, defineMethod, definePlugin, HostError, z } from '#sdk'
import { bootSettings, checkR, foldersOfR } from './installations.ts'

const Options = z.strictObject({
  /** From conda, for the R that labhost builds when it finds none with IRkernel. With none, it builds no R. */
  packages: z.array(z.string().min(1)).default(['r-base', 'r-irkernel']),
})

const partOfCell = { default: 'allow', follows: 'kernel.execute' } as const

const build = defineMethod({
  name: 'kernel.build_r',
  summary: 'Build an R for this project from conda. The first R cell calls this for you, if it finds none.',
  output: z.object({ log: z.string() }),
  // A replay needs an R of its own, so no taped answer will do.
  policy: { ...partOfCell, effect: 'execute', taped: false },
  timeout: 3600,
})

const note = defineMethod({
  name: 'kernel.note_r',
  summary: 'Record the packages that R has loaded. The kernel calls this for you.',
  input: z.strictObject(RLock.shape),
  output: z.object({ ok: z.literal(true) }),
  policy: { ...partOfCell, effect: 'store' },
  quiet: true,
})

export default definePlugin({
  id: 'r',
  apiVersion: 1,
  summary: "R cells, in an IRkernel that the session's Python kernel starts in its own sandbox.",
  options: Options,
  methods: { build, note },
  needs: { pythonKernels },
  contributes: [contribute(rSupport, { id: 'r', value: { folders: foldersOfR, bootSettings } })],
  diagnose: ({ settings }) => checkR(settings),
  activate: ({ options, needs }) => ({
    async build(_, call) {
      if (options.packages.length === 0) throw new HostError('unavailable', 'options.r.packages is empty.')
      return { log: await needs.pythonKernels.addFromConda(call, options.packages, []) }
    },
    async note(lock, call) {
      await needs.pythonKernels.noteR(call, lock)
      return { ok: true }
    },
  }),
})
