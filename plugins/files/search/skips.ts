import { getOrSet } from '#lib/maps'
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
  readonly #counts: Partial<Record<Reason, number>> = {}
  readonly #examples = new Map<Reason, Smallest<string>>()

  add(reason: Exclude<Reason, 'hidden'>, name: string): void {
    getOrSet(this.#examples, reason, () => new Smallest(examplesNamed)).offer(name, name)
    this.addUnnamed(reason)
  }

  /** Count what is hidden whether or not it fits the caller's pattern, or a few searches would spell its name. */
  addUnnamed(reason: Reason): void {
    this.#counts[reason] = (this.#counts[reason] ?? 0) + 1
  }

  /** The counters of a result. If it is not the whole answer, the caller also gets a notice. */
  report(call: Call, method: string, count: number, total: number, incomplete: string | null): Counters {
    const dropped = total - count
    const skipped = Object.values(this.#counts).reduce((sum, each) => sum + each, 0)
    if (dropped > 0) call.notice('results_truncated', `${method} returned the first ${count} of ${total}. Narrow it.`)
    if (incomplete) call.notice('scan_truncated', `${method}: ${incomplete}`)
    if (skipped > 0) call.notice('files_skipped', `${method} skipped ${skipped} path(s): ${this.#describe()}.`)
    return {
      count,
      total_count: total,
      dropped,
      truncated: dropped > 0 || incomplete !== null,
      scan_truncated: incomplete !== null,
      ...(incomplete && { scan_note: incomplete }),
      ...(skipped > 0 && { skipped, skipped_by_reason: this.#counts }),
    }
  }

  #describe(): string {
    const parts = (Object.keys(wordings) as Reason[]).flatMap((reason) => {
      const count = this.#counts[reason]
      const names = this.#examples.get(reason)?.items() ?? []
      const examples = names.length > 0 ? ` (${names.join(', ')}${count === names.length ? '' : ', …'})` : ''
      return count ? `${count} ${wordings[reason]}${examples}` : []
    })
    return parts.join('; ')
  }
}
