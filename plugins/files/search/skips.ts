import type { Call } from '#sdk'
import type { Counters } from '../methods.ts'
import { Smallest } from './collection.ts'

type Reason = keyof NonNullable<Counters['skipped_by_reason']>

const wordings: Record<Reason, string> = {
  hard_link: 'with several hard links, which a cell can read',
  link: 'behind a symbolic link, which is followed only as path',
  binary: 'binary',
  special: 'a pipe, socket or device',
  unreadable: 'unreadable',
  sensitive: 'withheld',
  hidden: 'secret or denied',
}
const examplesNamed = 3

/** What a search passed over, and why. A folder that it did not enter counts as one. */
export class Skips {
  #total = 0
  readonly #counts: Partial<Record<Reason, number>> = {}
  readonly #examples = new Map<Reason, Smallest<string>>()

  add(reason: Exclude<Reason, 'hidden'>, name: string): void {
    const examples = this.#examples.get(reason) ?? new Smallest(examplesNamed)
    this.#examples.set(reason, examples)
    examples.offer(name, name)
    this.addUnnamed(reason)
  }

  /** Count what is hidden whether or not it fits the caller's pattern, or a few searches would spell its name. */
  addUnnamed(reason: Reason): void {
    this.#counts[reason] = (this.#counts[reason] ?? 0) + 1
    this.#total++
  }

  /** The counters of a result, and a notice, if anything was skipped. */
  report(call: Call, method: string): Pick<Counters, 'skipped' | 'skipped_by_reason'> {
    if (this.#total === 0) return {}
    const parts = (Object.keys(wordings) as Reason[]).flatMap((reason) => {
      const count = this.#counts[reason]
      const names = this.#examples.get(reason)?.items() ?? []
      const examples = names.length > 0 ? ` (${names.join(', ')}${count === names.length ? '' : ', …'})` : ''
      return count ? `${count} ${wordings[reason]}${examples}` : []
    })
    call.notice('files_skipped', `${method} skipped ${this.#total} path(s): ${parts.join('; ')}.`)
    return { skipped: this.#total, skipped_by_reason: this.#counts }
  }
}
