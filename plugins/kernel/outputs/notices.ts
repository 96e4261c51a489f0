import { hash } from 'node:crypto'
import type { Notice } from '#sdk'

const maxListed = 100
/** Past this many, a dropped notice that comes again is counted again. */
const maxRemembered = 100_000

/** A cell's notices, each given once. Those past the limit are counted, but the first of each kind is always kept. */
export class Notices {
  readonly #listed: Notice[] = []
  readonly #seen = new Set<string>()
  #dropped = 0

  /** Says whether the notice is listed from now on. */
  add(notice: Notice): boolean {
    const digest = hash('sha1', notice.message, 'base64')
    if (this.#seen.has(digest)) return false
    if (this.#seen.size < maxRemembered) this.#seen.add(digest)
    // A flood of one kind must not hide that the cell timed out, or lost its kernel.
    const limit = this.#listed.some(({ kind }) => kind === notice.kind) ? maxListed : 2 * maxListed
    const fits = this.#listed.length < limit
    if (fits) this.#listed.push(notice)
    else this.#dropped++
    return fits
  }

  get listed(): readonly Notice[] {
    return this.#listed
  }

  /** The count of those that are not listed, if any. */
  summary(): Notice[] {
    if (this.#dropped === 0) return []
    const message = `${this.#dropped.toLocaleString('en')} more notice(s) were dropped, after the first ${maxListed}.`
    return [{ kind: 'notices_dropped', message }]
  }
}
