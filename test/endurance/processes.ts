import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export interface Process {
  pid: number
  parent: number
  /** With the pid, it tells a process from a later one that has its number. */
  started: string
  command: string
}

export async function liveProcesses(): Promise<Process[]> {
  const options = { env: { ...process.env, LC_ALL: 'C' }, maxBuffer: 2 ** 28 }
  const { stdout } = await promisify(execFile)('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,lstart=,args='], options)
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +[^Z ]\S* +(.{24}) +(.*)$/gm)].map(
    ([, pid, parent, started = '', command = '']) => ({ pid: Number(pid), parent: Number(parent), started, command }),
  )
}

function descendantsOf(pid: number, all: Process[]): Process[] {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)])
}

/** Remembers the hosts' descendants, which cannot be traced to them once they are orphans. */
export class Family {
  readonly #seen = new Set<string>()

  async under(pid: number): Promise<Process[]> {
    const found = descendantsOf(pid, await liveProcesses())
    for (const each of found) this.#seen.add(identityOf(each))
    return found
  }

  /** What runs on the target has left its host's tree, and is known by the run's own folder among its arguments. */
  async naming(folder: string): Promise<Process[]> {
    const all = await liveProcesses()
    const found = all
      .filter(({ command }) => command.includes(folder))
      .flatMap((each) => [each, ...descendantsOf(each.pid, all)])
    for (const each of found) this.#seen.add(identityOf(each))
    return found
  }

  has(candidate: Process): boolean {
    return this.#seen.has(identityOf(candidate))
  }
}

/** False if it had already gone. */
export function kill({ pid }: Process): boolean {
  try {
    return process.kill(pid, 'SIGKILL')
  } catch {
    return false
  }
}

function identityOf({ pid, started }: Process): string {
  return `${pid} ${started}`
}
