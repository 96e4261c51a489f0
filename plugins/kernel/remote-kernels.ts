import { setTimeout as sleep } from 'node:timers/promises'
import { untilAborted } from '#lib/abort'
import { type Caller, messageOf, z } from '#sdk'
import type { CellContext } from './cell.ts'
import { Kernel } from './kernel.ts'
import type { Runtime } from './language.ts'
import { type Machine, withMachines } from './machines.ts'

const retrySeconds = 5

/** What a host leaves with a kernel, for the next. */
export const Memento = z.object({
  generation: z.int().positive(),
  token: z.string(),
  runtime: z.looseObject({}),
  /** The cell that it was given last, unless that has been stored as ended. */
  cell: z.object({ id: z.string(), msg_id: z.string(), timeout: z.number().positive().optional() }).nullish(),
})
export type Memento = z.output<typeof Memento>

export type Earlier = { kernel: Kernel; memento: Memento } | { endedBecause: string } | undefined

/** Where a frame of a session with a target gets its kernels. */
export class RemoteKernels {
  /** What a cell that has no kernel yet is waiting for. */
  progress: string | undefined
  readonly #context: CellContext

  constructor(context: CellContext) {
    this.#context = context
  }

  /** `caller` is asked for the approval. `unwanted` aborts if nobody needs the kernel any more. */
  async start(caller: Caller, closing: AbortSignal, unwanted: AbortSignal): Promise<Kernel> {
    const { host, session, frame, language } = this.#context
    const signal = AbortSignal.any([closing, unwanted])
    try {
      const machine = await withMachines(host, (machines) =>
        machines.acquire({ ...caller, signal }, this.#tell).catch(async (error) => {
          if (unwanted.aborted && !closing.aborted) await machines.stopWaiting(session)
          throw error
        }),
      )
      const runtime = await untilAborted(closing, language.runtime(session, this.#tell))
      return await this.#kernelOn(machine, runtime).launch(session, frame.frame_id, closing)
    } finally {
      this.progress = undefined
    }
  }

  /** If `isPatient`, it goes on trying while the target cannot be reached. */
  async earlier(closing: AbortSignal, isPatient: boolean): Promise<Earlier> {
    const { host, session, language } = this.#context
    for (;;) {
      try {
        const found = await withMachines(host, (machines) => machines.earlierKernel(session, closing))
        if (!found || 'endedBecause' in found) return found
        const memento = Memento.safeParse(found.memento).data
        if (!memento) return undefined
        const runtime = await language.runtime(session, this.#tell, memento.runtime)
        const kernel = new Kernel(this.#context, runtime, memento.token)
        return { kernel: await kernel.takeUp(session, found), memento }
      } catch (error) {
        if (!isPatient || closing.aborted) throw error
        this.#tell(`${messageOf(error)} labhost keeps trying.`)
        await sleep(retrySeconds * 1000, undefined, { signal: closing })
      }
    }
  }

  #kernelOn(machine: Machine, runtime: Runtime): Kernel {
    const sandbox = async () => ({ ...(await machine.sandbox()), mode: machine.mode })
    return new Kernel({ ...this.#context, launcher: machine, sandbox }, runtime)
  }

  readonly #tell = (message: string): void => {
    const { host, session, log } = this.#context
    if (message === this.progress) return
    this.progress = message
    log(message)
    host.emit(session, 'kernel_setup', { message })
  }
}
