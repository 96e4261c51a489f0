import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { messageOf, type Settings } from 'labhost'
import type { SandboxStatus } from '../contract.ts'
import type { Options } from '../options.ts'
import { findOnPath } from '../process/environment.ts'
import { bubblewrap } from './bubblewrap.ts'
import type { Sandbox } from './confinement.ts'
import { seatbelt } from './seatbelt.ts'
import { environmentBeyondCells } from './views.ts'

export interface Detected {
  sandbox: Sandbox | null
  status: SandboxStatus
}

const run = (program: string, args: string[]): Promise<{ stdout: string }> =>
  promisify(execFile)(program, args, { env: {}, timeout: 20_000 })

/** Tries the platform's sandbox for real, since being installed is not the same as being allowed. */
export async function detectSandbox(settings: Settings, options: Options): Promise<Detected> {
  const { sandbox: mode } = settings
  const without = (reason: string): Detected => ({
    sandbox: null,
    status: { mode, kind: null, direct_network: true, reason },
  })
  if (mode === 'off') return without('The sandbox is turned off.')
  try {
    const sandbox = await (process.platform === 'darwin' ? trySeatbelt() : tryBubblewrap(settings, options))
    return { sandbox, status: { mode, kind: sandbox.kind, direct_network: false, reason: null } }
  } catch (error) {
    return without((error as { stderr?: string }).stderr?.trim() || messageOf(error))
  }
}

async function trySeatbelt(): Promise<Sandbox> {
  await run('/usr/bin/sandbox-exec', ['-p', '(version 1) (allow default)', '/usr/bin/true'])
  return seatbelt
}

async function tryBubblewrap(settings: Settings, options: Options): Promise<Sandbox> {
  const { PATH } = environmentBeyondCells(settings, settings.workspace)
  const program = options.bubblewrap ?? findOnPath('bwrap', { PATH: `/usr/bin:/usr/local/bin:${PATH}` })
  if (!program) throw new Error('bubblewrap is not installed.')
  const trial = ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev', '/bin/sh', '-c', ':']
  const [{ stdout }] = await Promise.all([run(program, ['--help']), run(program, trial)])
  return bubblewrap(program, stdout)
}

/** What to tell a person when there is no sandbox, and they did not choose that. */
export function missingSandbox({ mode, kind, reason }: SandboxStatus): string | undefined {
  if (kind || mode === 'off') return undefined
  const outcome =
    mode === 'required'
      ? 'A sandbox is required, and there is none'
      : 'There is no sandbox, so cells can do whatever this account can'
  return `${outcome} (${reason?.replace(/\.$/, '')}). On Linux, install bubblewrap and allow user namespaces.`
}
