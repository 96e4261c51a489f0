import { existsSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { type FileScope, isWithinCellsReach, type Sandbox } from 'labhost/plugins/sandbox/contract'
import { follow } from '#lib/links'
import { orElse } from '#lib/or-else'
import { isProgram } from '#lib/programs'
import { HostError, messageOf, type Notice, type Settings, z } from '#sdk'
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

export interface ProbeContext {
  sandbox: Sandbox
  settings: Settings
  scope: FileScope
}

const probeSeconds = 30

/** Asks an interpreter about itself. Throws a `HostError` that says why it cannot host a kernel. */
export async function examine({ path, source, isChoice }: Candidate, context: ProbeContext): Promise<Interpreter> {
  const { sandbox, settings, scope } = context
  const unusable = (reason: string): HostError => new HostError('unavailable', `${path} (from ${source}) ${reason}`)
  if (!isProgram(path)) throw unusable('does not exist, or is not a program.')

  // An interpreter that a cell could have planted must not decide what its sandbox holds.
  const isSuspect = (await sandbox.isOn()) && (isChoice || isWithinCellsReach(path, settings, scope.workspace))
  const program = isSuspect ? { executable: path, folders: installationsOf(path) } : undefined
  const probe = { argv: () => [path, '-c', pythonSource('probe.py')], scope, program }
  const { log } = await sandbox.run(probe, AbortSignal.timeout(probeSeconds * 1000)).catch((error) => {
    throw error instanceof HostError ? error : unusable(`did not answer: ${messageOf(error)}`)
  })
  const facts = orElse(() => Facts.parse(JSON.parse(/^labhost-probe (.*)$/m.exec(log)?.[1] ?? '')))
  if (!facts) throw unusable(`is not a working Python. ${log.slice(-300)}`.trim())
  if (!facts.is_modern) throw unusable(`is Python ${facts.version}, and 3.10 or newer is needed.`)
  if (!facts.has_ipykernel) throw unusable(`has no ipykernel. Add it with: ${path} -m pip install ipykernel`)
  return { ...facts, ...program, source, isTrusted: !isSuspect }
}

/** The Python installations behind an interpreter, found without running it, and so without believing it. */
function installationsOf(executable: string): string[] {
  const found = follow(executable)
  const programs = found ? [executable, found.real, ...found.links.map(({ path }) => path)] : []
  const prefixes = programs.flatMap((program) => follow(dirname(dirname(program)))?.real ?? [])
  return [...new Set(prefixes)].filter((prefix) => {
    const lib = join(prefix, 'lib')
    return (
      existsSync(join(prefix, 'pyvenv.cfg')) ||
      (existsSync(lib) && readdirSync(lib).some((name) => existsSync(join(lib, name, 'os.py'))))
    )
  })
}

export interface Search {
  interpreter: Interpreter | null
  passedOver: Notice[]
}

export async function firstUsable(candidates: Candidate[], context: ProbeContext): Promise<Search> {
  await context.sandbox.isOn()
  const passedOver: Notice[] = []
  for (const candidate of candidates) {
    try {
      return { interpreter: await examine(candidate, context), passedOver }
    } catch (error) {
      if (candidate.required) throw error
      passedOver.push({ kind: 'interpreter_skipped', message: `Passed over: ${messageOf(error)}` })
    }
  }
  return { interpreter: null, passedOver }
}
