import type { Cell } from 'labhost/plugins/kernel/contract'
import { stepsPerKernel } from 'labhost/plugins/provenance/contract'
import { chunksOf } from '#lib/chunks'
import { KeyedMutex } from '#lib/mutex'
import { some } from '#lib/wording'
import { type Call, HostError, type Implementation, messageOf } from '#sdk'
import type { Context } from './context.ts'
import type { methods, Restored } from './methods.ts'
import { type Request, restore } from './restoring.ts'
import { keep, trim } from './snapshots.ts'

export function activate(context: Context): Implementation<typeof methods> {
  const { db, needs, options, secrets } = context
  /** By session. */
  const keeping = new KeyedMutex()
  const underWay = new Set<Promise<unknown>>()
  /** By the cell that brought them back for a caller outside the kernel. */
  const results = new Map<string, Restored>()
  const asking = new Set<string>()
  context.onDispose(async () => void (await Promise.all(underWay)))
  context.onSessionEnd(({ id }) => keeping.run(id, async () => {}))

  /** As a cell, so that it is in the record, and a replay does it too. */
  async function fromOutside(call: Call, request: Request): Promise<Restored> {
    const given = Object.entries(request).map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    asking.add(call.id)
    try {
      const cell = (await call.invoke('kernel.execute', { code: `host.kernel.restore(${given.join(', ')})` })) as Cell
      const error = cell.outputs.find((output) => output.output_type === 'error')
      const result = results.get(cell.cell_id)
      if (result) return result
      if (['kernel_restarted', 'lost'].includes(cell.status))
        throw new HostError('unavailable', `The kernel ended while it restored them, in ${cell.cell_id}. Try again.`)
      throw new HostError(
        'failed',
        `The cell that was to restore them ended as "${cell.status}". ${error?.evalue ?? ''}`,
      )
    } finally {
      asking.delete(call.id)
      if (asking.size === 0) results.clear()
    }
  }

  return {
    async restore(request, call) {
      if (call.caller.generation === undefined) return fromOutside(call, request)
      await keeping.run(call.session.id, async () => {})
      const result = await restore(context, call, request)
      const [lost, different] = [Object.keys(result.lost), Object.keys(result.different)]
      if (lost.length > 0) call.notice('variables_lost', `These could not be brought back: ${some(lost)}.`)
      if (different.length > 0)
        call.notice('variables_differ', `These may not have their earlier values: ${some(different)}.`)
      if (asking.size > 0) results.set(call.actionId, result)
      return result
    },

    /** It returns once the file is open, and the cell need not wait for the copy. */
    async keepSnapshot({ file, step, names, definitions }, call) {
      const { session, frameId, caller } = call
      if (!needs.kernels.isConfined(call) || caller.generation === undefined)
        throw new HostError('denied', 'Only a kernel in the sandbox takes snapshots.')
      const { handle, size } = await needs.kernels.openOwnFile(call, file)
      const facts = {
        session_id: session.id,
        frame_id: frameId,
        step: caller.generation * stepsPerKernel + step,
        names,
        definitions,
      }
      const mask = (text: string): string => secrets.mask(session, text)
      const endWork = context.beginWork()
      const work = keeping
        .run(session.id, async () => {
          if (size > options.snapshotBytes) return
          await keep(db, session, facts, chunksOf(handle, size), secrets.knowsAny(session) ? mask : null)
          trim(db, session, options.snapshotBytes)
        })
        .catch((error) => context.log(`Could not keep a snapshot of variables: ${messageOf(error)}`))
        .finally(() => handle.close().finally(endWork))
        .finally(() => underWay.delete(work))
      underWay.add(work)
      return { max_bytes: options.snapshotBytes }
    },
  }
}
