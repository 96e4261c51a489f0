import { isAbsolute, relative } from 'node:path'
import type { CellObserver } from 'labhost/plugins/kernel/contract'
import { isWithin } from '#lib/paths'
import { type Call, type PluginContext, type Session, z } from '#sdk'
import type { Provenance } from './contract.ts'
import type { UseLog } from './log.ts'
import { stampAt } from './stamps.ts'
import type { Use } from './tables.ts'

const Report = z.object({
  uses: z
    .array(
      z.object({
        access: z.enum(['read', 'write']),
        path: z.string().max(4096),
        stamp: z.string().max(100).nullable(),
        is_certain: z.boolean(),
        keeps_content: z.boolean().default(false),
      }),
    )
    .max(20_000),
  gap: z.enum(['too_many', 'unwatched']).nullable(),
})

const gaps = {
  too_many: 'The cell used more files than are tracked. Name any that lineage lacks in input_version_ids.',
  unwatched:
    'The workspace is too large to watch whole, so files_written may lack what a C library or a subprocess ' +
    'wrote in its deepest folders. Move large data out of the workspace, and --mount it.',
}

type CallUse = Pick<Use, 'access' | 'path' | 'stamp'>

/**
 * Feeds the log from kernels and from calls. Only a kernel knows where a host call falls among its cell's own reads
 * and writes, so the reply tells it what the call used, and its report then has those in order.
 */
export function createRecorder(
  log: UseLog,
  { host, secrets }: PluginContext,
): CellObserver & Pick<Provenance, 'recordRead' | 'recordChange' | 'reportCount'> {
  let reportCount = 0
  /** By the connection, which carries one call at a time, with any calls that it makes. */
  const untold = new WeakMap<object, { call: Call; use: CallUse }[]>()

  function tellKernel(call: Call, use: CallUse): void {
    const { via } = call.caller
    if (!via) return
    const waiting = untold.get(via) ?? []
    waiting.push({ call, use })
    untold.set(via, waiting)
  }

  return {
    reportCount: () => reportCount,
    recordRead: (call, path, stamp) => tellKernel(call, { access: 'read', path, stamp }),

    async recordChange(call, path, change, isCopy = false) {
      const { session } = call
      const before = stampAt(path)
      const result = await change()
      const stamp = stampAt(path)
      const origin = {
        session_id: session.id,
        frame_id: call.frameId,
        generation: null,
        cell_id: null,
        call_id: call.id,
      }
      const file = { path: secrets.mask(session, nameIn(session, path)), stamp }
      const how = { is_certain: true, keeps_content: false, is_copy: isCopy }
      log.add([{ ...origin, access: 'write', ...file, ...how, at: Date.now() }])
      // A download that finds its bytes already there leaves the file as it is.
      if (!isCopy && stamp !== null && stamp !== before) tellKernel(call, { access: 'write', path, stamp })
      return result
    },

    afterCall({ via, frameId, actionId }) {
      const waiting = via && untold.get(via)
      if (!waiting) return undefined
      untold.delete(via)
      // A child agent, or a job that outlasts its cell, works with a copy of the caller.
      return waiting.flatMap(({ call, use }) => (call.frameId === frameId && call.actionId === actionId ? use : []))
    },

    onReport({ session, ...cell }, report) {
      const { uses, gap } = Report.parse(report)
      const roots = [session.workspace, ...host.mounts(session).map(({ path }) => path)]
      const named = uses
        .filter(({ path }) => roots.some((root) => isWithin(path, root)))
        .map((use) => ({ ...use, path: nameIn(session, use.path) }))
      const origin = { ...cell, session_id: session.id, call_id: null, is_copy: false, at: Date.now() }
      log.add(secrets.mask(session, named).map((use) => ({ ...origin, ...use })))
      reportCount += named.length
      return {
        files_written: named.flatMap(({ access, path }) => (access === 'write' && !isAbsolute(path) ? path : [])),
        notices: gap ? [{ kind: 'files_incomplete', message: gaps[gap] }] : [],
      }
    },
  }
}

function nameIn({ workspace }: Session, path: string): string {
  return isWithin(path, workspace) ? relative(workspace, path) : path
}
