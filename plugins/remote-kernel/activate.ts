import { isSecretPath, type remoteDisks } from 'labhost/plugins/files/contract'
import { kernels, type Machines, type machines } from 'labhost/plugins/kernel/contract'
import { Reader } from 'labhost/plugins/remote-compute/contract'
import { getOrSet } from '#lib/maps'
import { HostError, type Implementation, type Session, workspaceOf, z } from '#sdk'
import { Allocation, KernelFacts } from './allocation.ts'
import { Allocations } from './allocations.ts'
import type { Context } from './context.ts'
import { diskOver, loginLink } from './disk.ts'
import { openFile } from './handle.ts'
import { type Link, type Message, readMessage } from './link.ts'
import { RemoteMachine } from './machine.ts'
import type { methods } from './methods.ts'

type Activated = Implementation<typeof methods, { machines: typeof machines; remoteDisks: typeof remoteDisks }>

const Remains = KernelFacts.extend({ name: z.string(), reason: z.string() })

export function activate(context: Context): Activated {
  const { host } = context
  const allocations = new Allocations(context)
  const built = new WeakMap<Allocation, RemoteMachine>()
  /** By target. */
  const logins = new Map<string, Link>()
  const closing = new AbortController()
  context.onSessionEnd((session) => (session.remote?.paths ? allocations.forget(session) : undefined))
  context.onDispose(() => {
    allocations.leaveAll()
    closing.abort(new HostError('unavailable', 'The host stopped.'))
  })

  /** The node that has just written a file knows it best, and can do the hashing. */
  function linkOf(session: Session): Link {
    const [target, reached] = [allocations.targetOf(session), allocations.reached(session)]
    if (reached?.link.isConnected) return reached.link
    return getOrSet(logins, target.alias, () => loginLink(target, closing.signal, () => logins.delete(target.alias)))
  }

  /** It ends by throwing, as a connection does. */
  async function* remainsOf(session: Session, { folder }: Allocation): AsyncGenerator<Message> {
    const stream = (await openFile(linkOf(session), folder, `${folder}/remains`)).handle.createReadStream()
    try {
      for (const reader = new Reader(stream); ; ) yield await readMessage(reader)
    } finally {
      stream.destroy()
    }
  }

  function machineIn(session: Session, allocation: Allocation): RemoteMachine {
    const machine =
      built.get(allocation) ?? new RemoteMachine(context, session, allocation, () => remainsOf(session, allocation))
    built.set(allocation, machine)
    return machine
  }

  async function earlierKernel(session: Session, signal: AbortSignal): ReturnType<Machines['earlierKernel']> {
    const allocation = allocations.current(session)
    const standing = allocation && (await allocations.look(session, allocation, signal))
    const live = allocation?.facts?.kernel
    if (allocation && live) return machineIn(session, allocation).earlierKernel(live)
    const endedBecause = allocations.stored(session)?.ended_because
    if (!allocation || standing?.state === 'waiting') return endedBecause ? { endedBecause } : undefined

    // It ended while no host was there, perhaps long after its cell had.
    const messages = remainsOf(session, allocation)
    const first = await messages.next().catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)))
    await messages.return(undefined)
    const left = Remains.safeParse(first?.value?.head).data
    if (!left) return endedBecause ? { endedBecause } : undefined
    const over = new Allocation(context, session, allocation.target, allocation.id)
    over.end(endedBecause ?? left.reason)
    return machineIn(session, over).earlierKernel(left)
  }

  return {
    machines: {
      acquire: async (caller, onProgress) => machineIn(caller.session, await allocations.acquire(caller, onProgress)),
      stopWaiting: async (session) => void (allocations.reached(session) || (await allocations.release(session))),
      earlierKernel,
      machineOf(session) {
        const allocation = allocations.reached(session)
        if (allocation) return machineIn(session, allocation)
        throw new HostError(
          'unavailable',
          `The session has no kernel on "${session.remote?.target}". Run a cell first.`,
        )
      },
    },
    remoteDisks: { of: (session) => diskOver(context, session, linkOf(session)) },

    allocate: {
      guard(_, { session, frame, principal }) {
        const [{ alias }, resources] = [allocations.targetOf(session), allocations.resourcesOf(session)]
        const folder = session.remote?.folder
        if (frame.depth > 0)
          throw new HostError('denied', 'A child agent works only in the allocation that its session has.')
        // Members share the one account there, and must not be given each other's files.
        if (folder && principal.role !== 'administrator')
          throw new HostError('denied', 'Only an administrator can name a folder on a target.')
        if (folder && isSecretPath(folder)) throw new HostError('denied', `${folder} is a secret path.`)
        const target = folder ? `${alias}:${folder}` : alias
        return { target, aliases: [alias], compound: folder !== undefined, shown: { target, resources } }
      },
      async handle(_, { session, signal }) {
        const slurm_job = await allocations.start(session, signal)
        return {
          session: session.id,
          target: allocations.targetOf(session).alias,
          workspace: workspaceOf(session),
          slurm_job,
        }
      },
    },

    async release(_, { session, frame, caller }) {
      allocations.targetOf(session)
      if (frame.depth > 0 || caller.generation !== undefined)
        throw new HostError('conflict', 'A cell cannot release its own kernel. Do it from outside.')
      await host.withService(kernels, (all) => all.close(session, session.id, 'its allocation was released'))
      return { released: await allocations.release(session) }
    },
  }
}
