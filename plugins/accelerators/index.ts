import { remoteTargets } from 'labhost/plugins/remote-compute/contract'
import { definePlugin, optional, trustedProgram } from '#sdk'
import { methods } from './methods.ts'

const containerRuntimes = ['docker', 'podman']

export default definePlugin({
  id: 'accelerators',
  apiVersion: 1,
  summary: 'What hardware there is to run on.',
  methods,
  needs: { targets: optional(remoteTargets) },

  async activate({ settings, needs: { targets } }) {
    const { probeGpus } = await import('./nvidia-smi.ts')

    return {
      async status(_, { session, signal }) {
        const { devices, probe_error } = await probeGpus(trustedProgram('nvidia-smi', settings), settings.env, signal)
        const available = devices.length > 0
        const container_runtimes = containerRuntimes.filter((name) => trustedProgram(name, settings))
        const aliases = targets?.aliases(session) ?? []
        const routes = [...(available ? ['local'] : []), ...aliases.map((alias) => `ssh:${alias}`)]
        return {
          local: { available, gpu_count: devices.length, devices, container_runtimes, probe_error },
          ssh_remote: { configured: aliases.length > 0, hosts: aliases.map((alias) => ({ alias, reachable: null })) },
          candidate_routes: routes,
          selection_required: routes.length > 1,
          selected_route: null,
        }
      },
    }
  },
})
