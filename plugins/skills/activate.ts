import type { kernels } from 'labhost/plugins/kernel/contract'
import type { Implementation, PluginContext } from '#sdk'
import type { skillCatalogue } from './contract.ts'
import { editing } from './editing.ts'
import { inspecting } from './inspecting.ts'
import { Library } from './library.ts'
import type { methods } from './methods.ts'
import type { Limits } from './options.ts'
import { publishing } from './publishing.ts'
import { reading } from './reading.ts'
import { SidecarGate } from './sidecar-gate.ts'

type Context = PluginContext<Limits, { kernels: typeof kernels }>
type Skills = Implementation<typeof methods, { catalogue: typeof skillCatalogue }>

export function activate({ db, settings, options, needs, secrets }: Context): Skills {
  const library = new Library(db, settings, options)
  const gate = new SidecarGate(needs.kernels)
  return {
    ...reading(library, gate),
    ...editing(library, gate, secrets),
    ...publishing(library, gate),
    ...inspecting(library),
    catalogue: {
      async list(frame, session) {
        if (!frame.can('skills')) return []
        const deadline = AbortSignal.timeout(settings.limits.callSeconds * 1000)
        const { skills } = await library.visible({ frame, session }).loadAll(deadline)
        return skills.map(({ name, description }) => ({ name, description }))
      },
    },
  }
}
