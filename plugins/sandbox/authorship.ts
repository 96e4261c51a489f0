// Linux does not say who changed a file, but it counts what each process has written, and when each thread has run.

import { lstatSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Change } from 'labhost/plugins/files/contract'
import { orElse } from '#lib/or-else'
import { fieldOf, type SandboxProcesses } from './process/sandbox-processes.ts'

/** The kernel's threads wake one another all the time, by writes of this size. */
const wakeUpBytes = 8
/** File times come from a clock that lags by up to this much. */
const tickMs = 10
/** Time for the kernel to come to rest after a cell. */
const settleMs = 200

/** How a kernel stood just before its files were looked at. */
export interface Mark {
  at: number
  written: string | undefined
  turns: string | undefined
  isWorking: boolean
}

/** Tells a kernel's changes to files from a person's. In doubt, a change is the kernel's. */
export class Authorship {
  #processes: SandboxProcesses | undefined
  #ownThreads: Set<string> | undefined
  /** Its start counts as work, since it runs whatever has been installed. */
  #isWorking = true
  #last: Mark = { at: Date.now(), written: undefined, turns: undefined, isWorking: true }
  #writtenUntil = 0
  #settling?: NodeJS.Timeout

  /** Where there are none to see, what changes while the kernel works is taken for its doing. */
  follow(processes: SandboxProcesses): void {
    this.#processes = processes
  }

  workBegins(): void {
    clearTimeout(this.#settling)
    this.#isWorking = this.#last.isWorking = true
  }

  /** `atRest` runs once the kernel's threads have stopped, and should look again. */
  workEnds(atRest: () => void): void {
    this.#isWorking = false
    // These serve the kernel's channels, and wake by themselves.
    this.#ownThreads ??= new Set(this.#measure((all) => all.threads().filter((path) => !isMainThread(path))))
    this.#settling = setTimeout(atRest, settleMs).unref()
  }

  /** Take it before a look, and pass it to `accountFor` after. Threads are slow to read, so they can be left out. */
  mark(withThreads: boolean): Mark {
    const turns = withThreads && !this.#isWorking ? this.#turns() : undefined
    return { written: this.#written(), turns, at: Date.now(), isWorking: this.#isWorking }
  }

  /** All that the kernel did before the mark has been looked at. */
  accountFor(mark: Mark): void {
    if (mark.written !== this.#last.written) this.#writtenUntil = mark.at
    this.#last = { ...mark, isWorking: mark.isWorking || this.#isWorking }
  }

  isKernels({ path, kind, now, before }: Change, root: string): boolean {
    const { at, written, turns, isWorking } = this.#last
    // A file that has lain still came to matter through another change, and that one is judged.
    if (kind !== 'git config' && hasLainStill(path, root, at - tickMs)) return false
    if (!this.#processes) return isWorking
    if (written === undefined || this.#written() !== written) return true
    // With nothing written, it could still have made an empty file, or moved or linked what it wrote earlier.
    const isNewFile = now.birthtimeMs >= this.#writtenUntil - (isWorking ? 0 : tickMs)
    const isRewritten =
      now.ino === before?.ino && now.birthtimeMs === before.birthtimeMs && now.mtimeMs > before.mtimeMs
    if (now.isFile() && now.size > 0 && (isNewFile || isRewritten)) return false
    return isWorking || turns === undefined || this.#turns() !== turns
  }

  /** A process takes over the counts of each child that it has waited for. */
  #written(): string | undefined {
    return this.#measure((all) => {
      const counts = all.folders().map((folder) => readFileSync(`${folder}/io`, 'utf8'))
      const sum = (name: string): number => counts.reduce((total, text) => total + fieldOf(text, name), 0)
      return `${sum('wchar') - wakeUpBytes * sum('syscw')} ${sum('write_bytes')}`
    })
  }

  #turns(): string | undefined {
    return this.#measure((all) => {
      const threads = all.threads().filter((path) => !this.#ownThreads?.has(path))
      return threads.map((path) => path + readFileSync(`${path}/schedstat`, 'utf8')).join('')
    })
  }

  #measure<Value>(measure: (all: SandboxProcesses) => Value): Value | undefined {
    return orElse(() => this.#processes && measure(this.#processes))
  }
}

function isMainThread(path: string): boolean {
  return /\/(\d+)\/task\/\1$/.test(path)
}

/** Moving a folder changes its own time, and not that of what it holds. */
function hasLainStill(path: string, root: string, since: number): boolean {
  if (path === root) return true
  const changedAt = lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? since
  return changedAt < since && hasLainStill(dirname(path), root, since)
}
