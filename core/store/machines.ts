import { hash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { isLocal } from '#lib/file-system'
import { newId } from '#lib/ids'
import { type FileLock, isLocked, takeNewLock } from '#lib/lock'
import { makeFolder } from '#lib/sync'
import { ConfigError } from '../../sdk/errors.ts'

// Locks on a network file system may not reach other machines, and nothing tells whether they do. So each process
// that opens the store leaves a file whose name says where it runs, and then looks for those of other machines.

export const claimsFolder = 'machines'
const renewMs = 5000
/** A claim that was renewed this lately is that of a live process, even if the two clocks differ a little. */
const liveMs = 30_000

interface Claim {
  file: string
  machine: string
  /** Processes with the same scope see each other's locks. */
  scope: string
}

/** This process's hold on a data folder, which keeps other machines out. */
export class MachineClaim {
  /** Set once someone has unlocked the folder under this process, which must then write no more. */
  loss: string | undefined
  readonly #file: string
  readonly #lock: FileLock
  readonly #renewal: NodeJS.Timeout

  /** Processes of one machine must take turns at this, or one could take another's new claim for a dead one. */
  constructor(dataDir: string, onLoss: (message: string) => void) {
    const scope = scopeOf(dataDir)
    makeFolder(join(dataDir, claimsFolder))
    this.#file = join(dataDir, claimsFolder, [encodeURIComponent(hostname()), scope, newId('claim')].join('@'))
    this.#lock = takeNewLock(this.#file)
    this.#renewal = setInterval(() => this.#renew(onLoss), renewMs).unref()
    try {
      for (const claim of claimsOn(dataDir)) {
        if (claim.scope !== scope) throw inUse(dataDir, claim)
        if (!isLocked(claim.file)) rmSync(claim.file, { force: true })
      }
    } catch (error) {
      this.release()
      throw error
    }
  }

  release(): void {
    clearInterval(this.#renewal)
    this.#lock.release()
    rmSync(this.#file, { force: true })
  }

  #renew(onLoss: (message: string) => void): void {
    try {
      utimesSync(this.#file, new Date(), new Date())
    } catch (error) {
      // Any other failure is the network's, and the next renewal may get through.
      if (!['ENOENT', 'ESTALE'].includes((error as NodeJS.ErrnoException).code ?? '')) return
      clearInterval(this.#renewal)
      this.loss = 'The data folder was removed, or unlocked from another machine. Restart this host.'
      onLoss(this.loss)
    }
  }
}

/** Removes the claims of machines that have died, and returns their names. */
export function unlockDataFolder(dataDir: string): string[] {
  const scope = scopeOf(dataDir)
  const foreign = claimsOn(dataDir).filter((claim) => claim.scope !== scope)
  const live = foreign.find(({ file }) => isLocked(file) || silentMs(file) < liveMs)
  if (live) {
    throw new ConfigError(
      `labhost seems to be running on ${live.machine}. Stop it there. If it has just died, try again in ${liveMs / 1000} s.`,
    )
  }
  for (const { file } of foreign) rmSync(file, { force: true })
  return [...new Set(foreign.map(({ machine }) => machine))]
}

/** All who find the folder on a local disk share one kernel, whatever their containers are called. */
function scopeOf(dataDir: string): string {
  if (isLocal(dataDir)) return 'local'
  // Laptops can share a name, and a cluster's nodes an id.
  const id = existsSync('/etc/machine-id') ? readFileSync('/etc/machine-id', 'utf8') : ''
  return hash('sha256', `${hostname()} ${id}`).slice(0, 16)
}

function claimsOn(dataDir: string): Claim[] {
  const folder = join(dataDir, claimsFolder)
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const [machine = '', scope] = name.split('@')
    return scope ? [{ file: join(folder, name), machine, scope }] : []
  })
}

function silentMs(file: string): number {
  return Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0)
}

function inUse(dataDir: string, { machine, file }: Claim): ConfigError {
  const minutes = Math.floor(silentMs(file) / 60_000)
  const lastSeen = minutes > 0 ? `, last seen ${minutes} min ago` : ''
  return new ConfigError(
    `The data folder ${dataDir} is in use on the machine ${machine}${lastSeen}. Only one machine at a time can use it ` +
      'safely. Stop labhost there, or choose another folder with --data-dir. If it has died there, run "labhost unlock".',
  )
}
