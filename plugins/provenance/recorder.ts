import { relative } from 'node:path'
import type { CellObserver } from 'labhost/plugins/kernel/contract'
import { isWithin } from '#lib/paths'
import { type Call, type PluginContext, type Session, workspaceOf, z } from '#sdk'
import type { Provenance } from './contract.ts'
import type { UseLog } from './log.ts'
import { stampIn } from './stamps.ts'
import type { StepLog } from './step-log.ts'
import { StepFacts, stepsPerKernel } from './steps.ts'
import type { Use } from './tables.ts'

const ReportedUse = z.object({
  step: z.int().positive(),
  access: z.enum(['read', 'write']),
  path: z.string().max(4096),
  stamp: z.string().max(100).nullable(),
  is_certain: z.boolean(),
  keeps_content: z.boolean().default(false),
  /** For a file outside the workspace: the kernel made it, or it is a tool's. */
  is_known: z.boolean().default(false),
})
const ReportedStep = StepFacts.extend({ number: z.int().positive().lt(stepsPerKernel), code: z.string().optional() })
const Removal = z.object({ access: z.literal('remove'), path: ReportedUse.shape.path })
const Report = z.object({
  steps: z.array(ReportedStep).max(100_000),
  uses: z.array(z.discriminatedUnion('access', [ReportedUse, Removal])).max(100_000),
})

const notices: Record<string, string> = {
  overflow: 'The cell used more files than are recorded. Name any that lineage lacks in input_version_ids.',
  unwatched:
    'The workspace is too large to watch whole, so files_written may lack what a C library or a subprocess ' +
    'wrote in its deepest folders. Move large data out of the workspace, and --mount it.',
}

/** Installed programs and their settings, which are no inputs. */
const systemFile = /^\/(usr|etc|s?bin|lib\w*|opt|nix|gnu|run|var\/(cache|lib)|System|Library|Applications)\/|\/\./

type CallUse =
  Pick<Use, 'access' | 'path' | 'stamp'> | { access: 'receipt'; id: number } | { access: 'taped'; id: string }

/**
 * Feeds the log from kernels and from calls. Only a kernel knows where a host call falls among its cell's own reads
 * and writes, so the reply tells it what the call used, and its report then has those in order.
 */
export function createRecorder(
  log: UseLog,
  stepLog: StepLog,
  { host, secrets }: PluginContext,
): CellObserver & Pick<Provenance, 'recordRead' | 'recordReceipt' | 'recordTaped' | 'recordChange' | 'reportCount'> {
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

    recordReceipt: (call, id) => tellKernel(call, { access: 'receipt', id }),

    recordTaped: (call) => tellKernel(call, { access: 'taped', id: call.id }),

    async recordChange(call, path, change, isCopy = false) {
      const { session } = call
      const before = await stampIn(host, session, path)
      const result = await change()
      const stamp = await stampIn(host, session, path)
      const origin = {
        session_id: session.id,
        frame_id: call.frameId,
        generation: null,
        cell_id: null,
        call_id: call.id,
        step: null,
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

    onReport({ session, isResumed, ...cell }, report) {
      const workspace = workspaceOf(session)
      const { steps, uses: all } = Report.parse(report)
      const uses = all.filter((use) => use.access !== 'remove')
      const roots = [workspace, ...host.mounts(session).map(({ path }) => path)]
      const isInRoots = ({ path }: { path: string }): boolean => roots.some((root) => isWithin(path, root))
      const isStray = (use: (typeof uses)[number]): boolean =>
        use.access === 'read' && !use.is_known && !systemFile.test(use.path) && !isHosts(session, use.path)
      const readOutside = new Set(uses.flatMap((use) => (!isInRoots(use) && isStray(use) ? use.step : [])))
      // A step that brings a variable back names steps of earlier kernels by their ids.
      const idOf = (number: number): number =>
        number < stepsPerKernel ? cell.generation * stepsPerKernel + number : number
      const place = { session_id: session.id, frame_id: cell.frame_id, cell_id: cell.cell_id }

      const rows = steps.map(({ number, code = null, needs, settings, part_of, marks, ...rest }) => {
        const ids = { needs: needs.map(idOf), settings: settings.map(idOf), part_of: part_of && idOf(part_of) }
        const facts = { ...rest, ...ids, marks: readOutside.has(number) ? [...marks, 'outside'] : marks }
        return { ...place, id: idOf(number), code, facts }
      })
      const named = uses
        .filter(isInRoots)
        .map((use) => ({ ...use, step: idOf(use.step), path: nameIn(session, use.path) }))
      const origin = { ...place, generation: cell.generation, call_id: null, is_copy: false, at: Date.now() }
      const known = new Set(isResumed ? log.usesOf(session.id, cell.cell_id).map(keyOf) : [])
      const added = secrets
        .mask(session, named)
        .flatMap((use) => (isResumed && known.has(keyOf(use)) ? [] : { ...origin, ...use }))
      if (rows.length + added.length > 0)
        log.add(added, () => secrets.mask(session, rows).map((row) => stepLog.save(row)))
      reportCount += named.length

      const marks = new Set(steps.flatMap((step) => step.marks))
      return {
        changes: all.flatMap(({ access, path }) =>
          access !== 'read' && isWithin(path, workspace)
            ? { path: relative(workspace, path), exists: access === 'write' }
            : [],
        ),
        variables: steps.flatMap(({ binds, changes, deletes }) => [...binds, ...changes, ...deletes]),
        notices: Object.entries(notices).flatMap(([mark, message]) =>
          marks.has(mark) ? { kind: 'files_incomplete', message } : [],
        ),
      }
    },
  }
}

function keyOf({ step, access, path, stamp }: Pick<Use, 'step' | 'access' | 'path' | 'stamp'>): string {
  return JSON.stringify([step, access, path, stamp])
}

/** Copies that the host has handed out, and on a target its packages too. */
function isHosts({ storageDir, remote }: Session, path: string): boolean {
  const folders = remote ? ['kernels', 'projects'].map((name) => `${remote.paths?.root}/${name}`) : [storageDir]
  return folders.some((folder) => isWithin(path, folder))
}

function nameIn(session: Session, path: string): string {
  const workspace = workspaceOf(session)
  return isWithin(path, workspace) ? relative(workspace, path) : path
}
