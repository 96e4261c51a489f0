import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { promisify } from 'node:util'
import { missingSandbox, type SandboxStatus } from 'labhost/plugins/kernel/contract'
import { getOrSet } from '#lib/maps'
import { findOnPath } from '#lib/programs'
import { type Finding, messageOf, type Settings } from '#sdk'
import type { Backend } from './backend.ts'
import { bubblewrap } from './bubblewrap.ts'
import { obtainBubblewrap } from './obtain.ts'
import type { Options } from './options.ts'
import { remedyFor } from './remedy.ts'
import { seatbelt } from './seatbelt.ts'
import { systemFile } from './system-file.ts'
import { environmentBeyondCells } from './trust.ts'

export interface Detected {
  backend: Backend | null
  status: SandboxStatus
  /** The bubblewrap in use. */
  program?: string
}

const run = (program: string, args: string[]): Promise<{ stdout: string }> =>
  promisify(execFile)(program, args, { env: {}, timeout: 20_000 })

/** Tries the platform's sandbox for real, since being installed is not the same as being allowed. */
export async function detectSandbox(settings: Settings, options: Options): Promise<Detected> {
  const { sandbox: mode } = settings
  const without = (reason: string, remedy?: string): Detected => ({
    backend: null,
    status: { mode, kind: null, direct_network: true, reason, remedy },
  })
  if (mode === 'off') return without('The sandbox is turned off.')
  let program = options.bubblewrap
  try {
    if (process.platform === 'linux') program ??= await findBubblewrap(settings)
    const backend = await (process.platform === 'darwin' ? trySeatbelt() : tryBubblewrap(program))
    return { backend, program, status: { mode, kind: backend.kind, direct_network: false, reason: null } }
  } catch (error) {
    const tried = program && existsSync(program) ? program : undefined
    const remedy = remedyFor({ platform: process.platform, program: tried, read: systemFile })
    return without((error as { stderr?: string }).stderr?.trim() || messageOf(error), remedy)
  }
}

async function trySeatbelt(): Promise<Backend> {
  await run('/usr/bin/sandbox-exec', ['-p', '(version 1) (allow default)', '/usr/bin/true'])
  return seatbelt
}

async function findBubblewrap(settings: Settings): Promise<string | undefined> {
  const env = environmentBeyondCells(settings, settings.workspace)
  const installed = findOnPath('bwrap', { PATH: `/usr/bin:/usr/local/bin:${env.PATH}` })
  return installed ?? obtainBubblewrap(settings.cacheDir, env)
}

/** Those that have worked. A start asks twice, for its checks and for its first kernel. */
const working = new Map<string, Backend>()

async function tryBubblewrap(program: string | undefined): Promise<Backend> {
  if (!program) throw new Error('bubblewrap is not installed, and could not be fetched')
  const known = working.get(program)
  if (known) return known
  const trial = ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev', '/bin/sh', '-c', ':']
  const [{ stdout }] = await Promise.all([run(program, ['--help']), run(program, trial)])
  return getOrSet(working, program, () => bubblewrap(program, stdout))
}

/** A host with no sandbox still starts unless one is required, since only its cells need one. */
export async function checkSandbox(settings: Settings, options: Options): Promise<Finding[]> {
  const { status } = await detectSandbox(settings, options)
  const { kind, mode } = status
  const subject = 'sandbox'
  if (kind) return [{ status: 'ok', subject, message: kind }]
  const off = 'The sandbox is turned off, so cells can do whatever this account can.'
  const message = mode === 'off' ? off : missingSandbox(status, settings.ownCode)
  return [{ status: mode === 'required' ? 'problem' : 'warning', subject, message }]
}
