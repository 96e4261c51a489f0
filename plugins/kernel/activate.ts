import { type Call, HostError, type Implementation, type PluginContext, z } from '#sdk'
import type { Question } from '../python/sources.ts'
import { whyNotMountable } from '../sandbox/mountable.ts'
import { Gateway } from '../sandbox/network/gateway.ts'
import { connectHandler } from '../sandbox/network/method.ts'
import { CellStore, type Place } from './cell-store.ts'
import type { Cell, kernels } from './contract.ts'
import type { LiveCell } from './live-cell.ts'
import { methods } from './methods.ts'
import type { Options } from './options.ts'
import { readImageFile } from './outputs/image-file.ts'
import { readPrinted } from './outputs/pages.ts'
import { Runner } from './runner.ts'
import { KernelSupply } from './supply.ts'

const Answer = z.union([
  z.object({ error: z.object({ code: z.enum(['not_found', 'invalid_input', 'failed']), message: z.string() }) }),
  z.object({ result: z.record(z.string(), z.unknown()) }),
])

export function activate(context: PluginContext<Options>): Implementation<typeof methods, { kernels: typeof kernels }> {
  const { secrets } = context
  const store = new CellStore(context.db)
  const supply = new KernelSupply(context)
  const { runtimes } = supply
  const runners = new Map<string, Map<string, Runner>>()

  async function closeRunners(sessionId: string, reason: string): Promise<void> {
    const closing = [...(runners.get(sessionId)?.values() ?? [])].map((runner) => runner.close(reason, 'lost'))
    runners.delete(sessionId)
    await Promise.all(closing)
  }
  context.onSessionEnd(({ id }) => closeRunners(id, 'the session was deleted'))
  context.onDispose(async () => {
    await Promise.all([...runners.keys()].map((id) => closeRunners(id, 'the host stopped')))
  })

  function runnerOf(call: Call): Runner {
    const { session, frameId } = call
    const frames = runners.get(session.id) ?? new Map<string, Runner>()
    const runner = frames.get(frameId) ?? new Runner({ ...context, session, place: placeOf(call), store, supply })
    runners.set(session.id, frames.set(frameId, runner))
    return runner
  }

  function refuseOwnKernel(call: Call, what: string): void {
    if (runnerOf(call).ownLine(call.caller.via)) {
      throw new HostError(
        'conflict',
        `A cell cannot ${what} its own kernel, which is busy running that cell. Do it from outside.`,
      )
    }
  }

  function findCell(call: Call, id: string): Cell {
    return runnerOf(call).liveCell(id)?.snapshot() ?? store.get(placeOf(call), id) ?? noSuchCell(id)
  }

  async function inspect<Schema extends z.ZodType>(
    call: Call,
    question: Question,
    schema: Schema,
  ): Promise<z.output<Schema>> {
    const runner = runnerOf(call)
    const line = runner.ownLine(call.caller.via)
    const answer = await (line ? line.ask(question) : runner.ask(question, call.signal))
    return schema.parse(secrets.mask(call.session, resultOf(answer)))
  }

  return {
    kernels: {
      cell: (sessionId, cellId) => store.inSession(sessionId, cellId),
      cells: (sessionId) => store.allInSession(sessionId),
      outline: (sessionId) => store.outline(sessionId),
      generation: (sessionId, frameId) => runners.get(sessionId)?.get(frameId)?.slot.current?.generation,
      async collectFileUses(call) {
        const runner = runnerOf(call)
        const cell = runner.liveCell(call.actionId)
        const line = runner.ownLine(call.caller.via)
        if (cell && line) cell.recordFileUses(resultOf(await line.ask({ topic: 'files', arguments: {} })))
      },
      fileUses: (sessionId, filter, limit) => store.files.find(sessionId, filter, limit),
      fileUseCount: () => store.files.added,
      whenCellEnds: (call, listener, cellId = call.actionId) =>
        runnerOf(call).liveCell(cellId)?.endListeners.push(listener) !== undefined,
      environment: (call) => runnerOf(call).slot.current?.runtime.environment(),
      sandbox: () => runtimes.launcher.status(),
      whyNotMountable: (path, writable) => whyNotMountable(path, writable, context.settings),
      followMounts: async (call) => runnerOf(call).slot.current?.guard?.followMounts(),
      async connectToServer(call, port) {
        const own = runnerOf(call)
        const all = [...runners.values()].flatMap((frames) => [...frames.values()])
        for (const runner of new Set([own, ...all.filter(({ project }) => project === own.project)])) {
          const socket = await runner.slot.current?.gateway.ownServer(new URL(`http://127.0.0.1:${port}`))
          if (socket) return { socket, isInOwnKernel: runner === own }
        }
        return undefined
      },
      compile: async (call, source, filename) =>
        (await runnerOf(call).slot.runtime()).compile(source, filename, call.signal),
      async close(session, frameId, reason) {
        const runner = runners.get(session.id)?.get(frameId)
        runners.get(session.id)?.delete(frameId)
        await runner?.close(reason, 'interrupted')
      },
    },
    connect: connectHandler,
    execute({ code, timeout, wait }, call) {
      refuseOwnKernel(call, 'queue a cell in')
      return untilEnd(runnerOf(call).submit(code, timeout), wait)
    },
    async result({ cell_id, wait }, call) {
      const runner = runnerOf(call)
      const live = runner.liveCell(cell_id)
      const cell = live && !runner.ownLine(call.caller.via) ? await untilEnd(live, wait) : findCell(call, cell_id)
      if (cell.status !== 'queued' || !live) return cell
      return { ...cell, notices: [{ kind: 'queued', message: runner.whyQueued() }, ...cell.notices] }
    },
    cell({ cell_id }, { session, frame }) {
      const cell = store.inSession(session.id, cell_id)
      return cell && (frame.depth === 0 || cell.frame_id === frame.id) ? cell : noSuchCell(cell_id)
    },
    cells({ limit, before }, call) {
      return { cells: store.list(placeOf(call), limit, before && findCell(call, before).cell_id) }
    },
    output: async ({ cell_id, offset, limit }, call) =>
      secrets.mask(call.session, await readPrinted(call.session, findCell(call, cell_id), offset, limit)),
    image: async ({ cell_id, name }, call) => ({
      base64: await readImageFile(call.session, findCell(call, cell_id).cell_id, name),
    }),
    interrupt: ({ cell_id }, call) => ({
      interrupted: runnerOf(call).interrupt(cell_id && findCell(call, cell_id).cell_id),
    }),
    async restart(_, call) {
      refuseOwnKernel(call, 'restart')
      await runnerOf(call).restart()
      return runnerOf(call).status()
    },
    status: (_, call) => runnerOf(call).status(),
    vars: (_, call) => inspect(call, { topic: 'variables', arguments: {} }, methods.vars.output),
    adataState: (input, call) => inspect(call, { topic: 'adata', arguments: input }, methods.adataState.output),
    async install({ packages }, call) {
      const runtime = await runnerOf(call).slot.runtime()
      const log = await runtime.install(call, packages, Gateway.forInstall(context, call))
      if (runnerOf(call).slot.current && /^\s*Attempting uninstall/m.test(log)) {
        call.notice(
          'restart_advised',
          'A package changed its version. If it is already imported, restart the kernel to use the new one.',
        )
      }
      return { ok: true, packages, python: runtime.interpreter.executable, log }
    },
    async choose({ python }, call) {
      const { executable, version } = await runtimes.choose(call.session, python)
      const running = runnerOf(call).slot.current?.runtime.interpreter.executable
      return { python: executable, version, restart_required: running !== undefined && running !== executable }
    },
  }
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

function placeOf({ session, frameId }: Call): Place {
  return { session_id: session.id, frame_id: frameId }
}

/** A caller that leaves does not stop the cell: it runs once, and its result is stored. */
async function untilEnd(cell: LiveCell, waitSeconds: number | undefined): Promise<Cell> {
  let timer: NodeJS.Timeout | undefined
  const patience = new Promise((resolve) => {
    if (waitSeconds !== undefined) timer = setTimeout(resolve, waitSeconds * 1000)
  })
  await Promise.race([cell.ended, patience]).finally(() => clearTimeout(timer))
  return cell.snapshot()
}
