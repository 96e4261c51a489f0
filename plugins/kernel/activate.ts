import { closeSync } from 'node:fs'
import { basename, join } from 'node:path'
import { waitAtMost } from '#lib/abort'
import { getOrSet } from '#lib/maps'
import { isPlainFile, openFile, toHandle } from '#lib/no-follow/file'
import { orElse } from '#lib/or-else'
import { type Call, type Contribution, HostError, type Implementation, type Service, type Session, z } from '#sdk'
import type { Cell } from './cell.ts'
import { CellQueue } from './cell-queue.ts'
import { CellStore, type FrameKey } from './cell-store.ts'
import type { Cell as CellResult, kernels, Question, SandboxStatus } from './contract.ts'
import { withMachines } from './machines.ts'
import { methods } from './methods.ts'
import type { Context } from './needs.ts'
import { notebookHandlers } from './notebook/handlers.ts'
import { readImageFile } from './outputs/image-file.ts'
import { readPrinted } from './outputs/pages.ts'
import { KernelPool } from './pool.ts'
import { mayGoWithout } from './sandbox-status.ts'

const Answer = z.union([
  z.object({ error: z.object({ code: z.enum(['not_found', 'invalid_input', 'failed']), message: z.string() }) }),
  z.object({ result: z.record(z.string(), z.unknown()) }),
])

const notYetKnown: SandboxStatus = {
  mode: 'required',
  kind: null,
  direct_network: false,
  reason: 'it has yet to be given a machine',
}

export async function activate(given: Context): Promise<Implementation<typeof methods, { kernels: typeof kernels }>> {
  const { secrets, needs } = given
  const [[, launcher], [languageId, language]] = await Promise.all([
    holdChosen(given, 'launcher', needs.launchers),
    holdChosen(given, 'language', needs.languages),
  ])
  const sandbox = async (): Promise<SandboxStatus> => ({ ...(await launcher.sandbox()), mode: given.settings.sandbox })
  const context = { ...given, languageId, language, launcher, sandbox }
  const store = new CellStore(context.db)
  const pool = new KernelPool(context)
  /** By frame. */
  const queues = new Map<string, CellQueue>()

  async function close(frameId: string, ...why: Parameters<CellQueue['close']>): Promise<void> {
    const queue = queues.get(frameId)
    queues.delete(frameId)
    await queue?.close(...why)
  }
  context.onSessionEnd(async ({ id }) => {
    const ofSession = [...queues].filter(([, { session }]) => session.id === id)
    await Promise.all(ofSession.map(([frameId]) => close(frameId, 'the session was deleted', 'lost')))
  })
  context.onDispose(async () => {
    const all = [...queues.values()]
    queues.clear()
    await Promise.all(all.map((queue) => queue.leave()))
  })

  function queueOf(call: Call): CellQueue {
    const { session, frameId } = call
    return getOrSet(queues, frameId, () => new CellQueue({ ...context, session, frame: frameOf(call), store }, pool))
  }

  function refuseOwnKernel(call: Call, what: string): void {
    if (queueOf(call).ownConnection(call.caller)) {
      throw new HostError(
        'conflict',
        `A cell cannot ${what} its own kernel, which is busy running that cell. Do it from outside.`,
      )
    }
  }

  /** Undefined while it has nowhere to run. */
  function sandboxOnTarget(session: Session): Promise<SandboxStatus | undefined> {
    return withMachines(given.host, async (machines) => {
      const machine = orElse(() => machines.machineOf(session))
      return machine && { ...(await machine.sandbox()), mode: machine.mode }
    })
  }

  async function sandboxOf(session: Session): Promise<SandboxStatus> {
    return session.remote ? ((await sandboxOnTarget(session)) ?? notYetKnown) : sandbox()
  }

  /** This process may be running a person's own file with no sandbox, which is no leave for an agent to do so. */
  async function refuseUnconfinedGuest({ session, frame, caller: { terms } }: Call): Promise<void> {
    const found = await sandboxOf(session)
    // Such an owner starts no kernel that this caller could not have.
    if (found === notYetKnown && !given.settings.ownCode) return
    const status = session.remote ? found : { ...found, mode: terms?.sandbox ?? 'required' }
    if (status.kind || mayGoWithout(status, terms?.ownCode === true && frame.depth === 0)) return
    throw new HostError(
      'denied',
      "The process that holds this session runs it with no sandbox, so this one's cells are refused. Open another session.",
    )
  }

  function findCell(call: Call, id: string): CellResult {
    return queueOf(call).unfinished(id)?.snapshot() ?? store.get(frameOf(call), id) ?? noSuchCell(id)
  }

  async function inspect(call: Call, question: Question): Promise<Record<string, unknown>> {
    const queue = queueOf(call)
    const answer = await (queue.ownConnection(call.caller)?.ask(question) ??
      queue.withKernel(call.signal, (kernel) => kernel.ask(question)))
    return secrets.mask(call.session, resultOf(answer))
  }

  return {
    kernels: {
      cell: (session_id, cellId) => store.get({ session_id }, cellId),
      cells: (sessionId) => store.allInSession(sessionId),
      outline: (sessionId) => store.outline(sessionId),
      generation: (_, frameId) => queues.get(frameId)?.kernel?.generation,
      async collectReport(call) {
        const queue = queueOf(call)
        const cell = queue.unfinished(call.actionId)
        const connection = queue.ownConnection(call.caller)
        if (cell && connection) cell.receiveReport(resultOf(await connection.ask({ topic: 'files', arguments: {} })))
      },
      whenCellEnds: (call, listener, cellId = call.actionId) =>
        queueOf(call).unfinished(cellId)?.endListeners.push(listener) !== undefined,
      inspect,
      runtime: (call) => queueOf(call).kernel?.runtime,
      sandbox: sandboxOf,
      isConfined: (call) => queueOf(call).kernel?.confinement !== undefined,
      async openOwnFile(call, name) {
        const { scratch: folder, detachable } = queueOf(call).kernel?.process ?? {}
        if (detachable) return detachable.openOwnFile(basename(name))
        if (!folder) throw new HostError('unavailable', "The host cannot read this kernel's files.")
        const file = orElse(() => openFile(join(folder, basename(name))))
        if (file && isPlainFile(file.stats)) return { handle: await toHandle(file.descriptor), size: file.stats.size }
        if (file) closeSync(file.descriptor)
        throw new HostError('not_found', `The kernel has no plain file "${name}".`)
      },
      handOut: async (call, file) => (await queueOf(call).kernel?.process.detachable?.handOut(file)) ?? file,
      whyNotMountable: (path, writable) => launcher.whyNotMountable(path, writable),
      followMounts: async (call) => queueOf(call).kernel?.confinement?.followMounts(),
      async connectToServer(call, port) {
        const own = queueOf(call)
        const inProject = [...queues.values()].filter(({ session }) => session.project === call.session.project)
        for (const queue of new Set([own, ...inProject])) {
          const socket = await queue.kernel?.confinement?.connectToServer(port)
          if (socket) return { socket, isInOwnKernel: queue === own }
        }
        return undefined
      },
      async compile(call, source, filename) {
        const runtime = queueOf(call).kernel?.runtime ?? (await pool.runtime({ ...call.session, remote: undefined }))
        return runtime.compile(source, filename, call.signal)
      },
      close: (_, frameId, reason) => close(frameId, reason, 'interrupted'),
    },
    ...notebookHandlers(context, queueOf),
    async execute({ wait, ...submission }, call) {
      refuseOwnKernel(call, 'queue a cell in')
      if (call.caller.terms?.sandbox) await refuseUnconfinedGuest(call)
      return untilEnd(queueOf(call).submit({ ...submission, caller: call.caller }), wait)
    },
    async result({ cell_id, wait }, call) {
      const queue = queueOf(call)
      const live = queue.unfinished(cell_id)
      const cell = live && !queue.ownConnection(call.caller) ? await untilEnd(live, wait) : findCell(call, cell_id)
      if (cell.status !== 'queued' || !live) return cell
      return { ...cell, notices: [{ kind: 'queued', message: queue.whyQueued() }, ...cell.notices] }
    },
    cell({ cell_id }, { session, frame }) {
      const frame_id = frame.depth === 0 ? undefined : frame.id
      return store.get({ session_id: session.id, frame_id }, cell_id) ?? noSuchCell(cell_id)
    },
    cells({ limit, before }, call) {
      return { cells: store.list(frameOf(call), limit, before && findCell(call, before).cell_id) }
    },
    output: async ({ cell_id, offset, limit }, call) =>
      secrets.mask(call.session, await readPrinted(call.session, findCell(call, cell_id), offset, limit)),
    image: async ({ cell_id, name }, call) => ({
      base64: await readImageFile(call.session, findCell(call, cell_id).cell_id, name),
    }),
    interrupt: ({ cell_id }, call) => ({
      interrupted: queueOf(call).interrupt(cell_id && findCell(call, cell_id).cell_id),
    }),
    async restart(_, call) {
      refuseOwnKernel(call, 'restart')
      await queueOf(call).restart()
      return queueOf(call).status()
    },
    status: (_, call) => queueOf(call).status(),
    vars: async (_, call) => methods.vars.output.parse(await inspect(call, { topic: 'variables', arguments: {} })),
  }
}

/** The service of the contribution that an option names. Its plugin is active before this one, and until after it. */
function holdChosen<Value>(
  { options, host, onDispose }: Context,
  option: 'language' | 'launcher',
  contributions: readonly Contribution<Service<Value>>[],
): Promise<[id: string, Value]> {
  const chosen = contributions.find(({ id }) => id === (options[option] ?? id))
  const known = contributions.map(({ id }) => id).join(', ')
  const disposed = new Promise<void>((resolve) => onDispose(resolve))
  return new Promise((resolve, reject) => {
    if (!chosen) throw new Error(`options.kernel.${option} is "${options[option]}". The plugins give only: ${known}.`)
    const hold = (value: Value): Promise<void> => {
      resolve([chosen.id, value])
      return disposed
    }
    host.withService(chosen.value, hold).catch(reject)
  })
}

function noSuchCell(id: string): never {
  throw new HostError('not_found', `This session has no cell "${id}". List them with kernel.cells.`)
}

function resultOf(given: unknown): Record<string, unknown> {
  const answer = Answer.safeParse(given).data
  if (!answer)
    throw new HostError('unavailable', 'The kernel ended, or was interrupted, before it answered. Try again.')
  if ('error' in answer) throw new HostError(answer.error.code, answer.error.message)
  return answer.result
}

function frameOf({ session, frameId }: Call): FrameKey {
  return { session_id: session.id, frame_id: frameId }
}

/** A caller that leaves does not stop the cell: it runs once, and its result is stored. */
async function untilEnd(cell: Cell, waitSeconds: number | undefined): Promise<CellResult> {
  await waitAtMost(cell.ended, waitSeconds)
  cell.ensureStored()
  return cell.snapshot()
}
