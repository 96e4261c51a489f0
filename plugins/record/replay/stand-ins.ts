import {
  defineMethod,
  definePlugin,
  type Guarded,
  type Handler,
  HostError,
  isTaped,
  type Method,
  type Plugin,
  z,
} from '#sdk'
import type { Playback } from './playback.ts'

type Methods = Record<string, Method>
type Implemented = Record<string, unknown>

/** Declared as taped, so that the player is shown each call, and allowed, since the player decides. */
const shownToPlayer = { default: 'allow', taped: true } as const

/** A method that only the tape answers. It has no guard and no schema, since those are the recording host's. */
function standIn(name: string, parameters: string[]): Method {
  return defineMethod({
    name,
    summary: 'Answered from the tape.',
    input: z.looseObject(Object.fromEntries(parameters.map((parameter) => [parameter, z.unknown().optional()]))),
    output: z.unknown(),
    policy: { effect: 'read', ...shownToPlayer },
    takesBigInts: true,
  })
}

function neverRuns(): never {
  throw new HostError('unavailable', 'In a replay, only the tape answers this method.')
}

export function methodsOf(plugin: Plugin): [key: string, method: Method][] {
  return Object.entries((plugin.methods ?? {}) as Methods)
}

/** The names of the methods that run again for real, since they work only on the replay's own session. */
export function rerunMethods(plugins: readonly Plugin[]): Set<string> {
  return new Set(plugins.flatMap(methodsOf).flatMap(([, method]) => (isTaped(method) ? [] : method.name)))
}

/** The plugin without its reach: what went outside is a stand-in, and it takes no variable and names no origin. */
export function withStandIns(plugin: Plugin, playback: Playback): Plugin {
  const { env: _, network: __, activate, ...declaration } = plugin
  const methods = methodsOf(plugin).map(([key, method]) => [
    key,
    isTaped(method)
      ? standIn(method.name, Object.keys(method.input.shape))
      : { ...method, flag: undefined, policy: { ...method.policy, ...shownToPlayer } },
  ])
  return {
    ...declaration,
    methods: Object.fromEntries(methods),
    async activate(context) {
      const implemented: Implemented = { ...(await activate?.(context)) }
      for (const [key, method] of methodsOf(plugin))
        implemented[key] = isTaped(method) ? neverRuns : withRecordedIds(method, implemented[key], playback)
      return implemented
    },
  }
}

/** Stands in for the taped methods of plugins that this host does not have. */
export function absentPlugins(methods: [name: string, parameters: string[]][]): Plugin {
  return definePlugin({
    id: 'replay-stand-ins',
    apiVersion: 1,
    methods: Object.fromEntries(methods.map(([name, parameters]) => [name, standIn(name, parameters)])),
    activate: () => Object.fromEntries(methods.map(([name]) => [name, neverRuns])),
  })
}

function withRecordedIds(method: Method, implementation: unknown, { ids, versions }: Playback): Handler | Guarded {
  // What is written to a file must stay as the cell gave it.
  const given = <Input>(input: Input): Input => (method.policy.effect === 'write' ? input : ids.toReplayed(input))
  const { guard, handle: original } = method.policy.guarded
    ? (implementation as Guarded)
    : { guard: undefined, handle: implementation as Handler }
  const handle: Handler = async (input, call) => {
    const result = await original(given(input), call)
    versions.pairNew(call.session, result)
    return ids.toRecorded(result)
  }
  return guard ? { guard: (input, call) => guard(given(input), call), handle } : handle
}
