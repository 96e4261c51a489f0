import type { DeniedTargets } from 'labhost/plugins/files/contract'
import { type Environment, HostError, type Mount, messageOf, type Notice, type Settings, z } from '#sdk'
import type { Launch, Launcher } from '../sandbox/launcher.ts'
import { isProgram } from '../sandbox/process/environment.ts'
import { untilExit } from '../sandbox/process/supervised.ts'
import { baseView, installationsOf, isWithinCellsReach, viewBeyondCells } from '../sandbox/views.ts'
import type { Candidate } from './candidates.ts'
import { pythonSource } from './sources.ts'

const Facts = z.object({
  executable: z.string(),
  version: z.string().regex(/^\d+\.\d+\.\d+$/),
  is_modern: z.boolean(),
  has_ipykernel: z.boolean(),
  /** What a sandbox must hold for it to run. */
  folders: z.array(z.string()),
  package_folders: z.array(z.string()),
})

export interface Interpreter extends z.output<typeof Facts> {
  source: string
  /** No cell could have chosen or changed it, so it may run outside the sandbox. */
  isTrusted: boolean
}

export interface Surroundings {
  launcher: Launcher
  settings: Settings
  /** The kernel's variables. */
  env: Environment
  workspace: string | null
  mounts(): readonly Mount[]
  denied(): DeniedTargets
}

const probeSeconds = 30

/** Asks an interpreter about itself. Throws a `HostError` that says why it cannot host a kernel. */
export async function examine({ path, source, isChoice }: Candidate, around: Surroundings): Promise<Interpreter> {
  const { launcher, settings, env, workspace, mounts, denied } = around
  const unusable = (reason: string): HostError => new HostError('unavailable', `${path} (from ${source}) ${reason}`)
  if (!isProgram(path)) throw unusable('does not exist, or is not a program.')

  // An interpreter that a cell could have planted must not decide what its sandbox holds.
  const isSuspect = (await launcher.sandbox()) !== null && (isChoice || isWithinCellsReach(path, settings, workspace))
  const python = isSuspect ? { executable: path, folders: installationsOf(path) } : undefined
  const probe: Launch = {
    command: () => ({ program: path, args: ['-c', pythonSource('probe.py')], cwd: '/', env }),
    view: (sandbox) =>
      python
        ? baseView(sandbox, settings, { python, env, workspace, mounts: mounts(), canWrite: false })
        : viewBeyondCells(settings, workspace),
    guard: python && { workspace, mounts, denied },
    network: 'none',
  }
  const { log } = await untilExit(await launcher.start(probe), AbortSignal.timeout(probeSeconds * 1000)).catch(
    (error) => {
      throw unusable(`did not answer: ${messageOf(error)}`)
    },
  )
  const facts = Facts.safeParse(parseReport(log)).data
  if (!facts) throw unusable(`is not a working Python. ${log.slice(-300)}`.trim())
  if (!facts.is_modern) throw unusable(`is Python ${facts.version}, and 3.10 or newer is needed.`)
  if (!facts.has_ipykernel) throw unusable(`has no ipykernel. Add it with: ${path} -m pip install ipykernel`)
  return { ...facts, ...python, source, isTrusted: !isSuspect }
}

function parseReport(log: string): unknown {
  try {
    return JSON.parse(/^labhost-probe (.*)$/m.exec(log)?.[1] ?? '')
  } catch {
    return null
  }
}

interface Search {
  interpreter: Interpreter | null
  passedOver: Notice[]
}

export async function firstUsable(candidates: Candidate[], around: Surroundings): Promise<Search> {
  await around.launcher.sandbox()
  const passedOver: Notice[] = []
  for (const candidate of candidates) {
    try {
      return { interpreter: await examine(candidate, around), passedOver }
    } catch (error) {
      if (candidate.required) throw error
      passedOver.push({ kind: 'interpreter_skipped', message: `Passed over: ${messageOf(error)}` })
    }
  }
  return { interpreter: null, passedOver }
}
