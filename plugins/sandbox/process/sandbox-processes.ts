import { readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

const buildMs = 20_000

/** The processes in one bubblewrap sandbox, seen through its own `/proc`. Any of them may go at any moment. */
export class SandboxProcesses {
  readonly #bubblewrap: number
  #init: number | undefined

  constructor(bubblewrap: number) {
    this.#bubblewrap = bubblewrap
  }

  /** The host's number for its first process. It throws until the sandbox has been built. */
  get init(): number {
    if (this.#init) return this.#init
    const pid = this.#bubblewrap
    const init = Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10)
    // At first its root is still the machine's, with all of the machine's processes.
    if (readlinkSync(`/proc/${init}/root/proc/1/ns/pid`) !== readlinkSync(`/proc/${init}/ns/pid`))
      throw new Error('the sandbox is still being built')
    this.#init = init
    return init
  }

  async untilBuilt(): Promise<number> {
    for (const deadline = Date.now() + buildMs; ; await sleep(5)) {
      try {
        return this.init
      } catch (error) {
        if (Date.now() > deadline) throw error
      }
    }
  }

  /** The host's number for the process group of the program that it was built for. */
  get group(): number {
    const program = Number.parseInt(readFileSync(`/proc/${this.init}/task/${this.init}/children`, 'utf8'), 10)
    const [, , group] = readFileSync(`/proc/${program}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ')
    return Number(group)
  }

  get root(): string {
    return `/proc/${this.init}/root`
  }

  /** A folder for each. */
  folders(): string[] {
    const proc = `${this.root}/proc`
    return readdirSync(proc).flatMap((name) => (/^\d+$/.test(name) ? `${proc}/${name}` : []))
  }

  /** A folder for each thread of each. */
  threads(): string[] {
    return this.folders().flatMap((folder) => readdirSync(`${folder}/task`).map((id) => `${folder}/task/${id}`))
  }
}

/** A number from one of `/proc`'s lists of `name: value`. */
export function fieldOf(text: string, name: string): number {
  return Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(text)?.[1] ?? 0)
}
