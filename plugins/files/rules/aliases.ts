import { errnoOf } from '#lib/errno'
import { isWithin } from '#lib/paths'
import type { Budget } from '../budget.ts'
import { foldCase, isInTier, marksOf, type Tier } from './names.ts'
import { below, resolveLinks, selfAndParents } from './paths.ts'

/** The other names that links give to real paths: if `.ssh` links to `vault`, `vault/x` is also `.ssh/x`. */
export class Aliases {
  /** The real paths that have another name. */
  readonly targets = new Set<string>()
  readonly #namesByTarget = new Map<string, string[]>()

  /** Follows those of a root's links whose names matter, and then those that matter because of where they lie. */
  static async of(root: string, links: readonly string[], budget: Budget): Promise<Aliases> {
    const aliases = new Aliases()
    const followed = new Set<string>()
    let before: number
    do {
      before = followed.size
      for (const link of links) {
        if (budget.spend()) await budget.pause()
        const path = `${root}/${link}`
        for (const name of [link, ...aliases.namesOf(path)]) {
          const marked = marksOf(name).map((mark) => `${mark}/${link}`)
          if (marked.every((key) => followed.has(key))) continue
          for (const key of marked) followed.add(key)
          aliases.#follow(root, path, name)
        }
      }
    } while (followed.size > before)
    return aliases
  }

  /** The other names of a real path, each relative to the root. */
  namesOf(path: string): string[] {
    if (this.#namesByTarget.size === 0) return []
    const folded = foldCase(path)
    return [...selfAndParents(folded)].flatMap(
      (target) => this.#namesByTarget.get(target)?.map((name) => name + folded.slice(target.length)) ?? [],
    )
  }

  /** The name that puts a real path under `root` in a tier, if it has one. */
  nameInTier(tier: Tier, root: string, path: string): string | undefined {
    return [below(path, root), ...this.namesOf(path)].find((name) => isInTier(tier, name))
  }

  #follow(root: string, link: string, name: string): void {
    const target = targetOf(link)
    // What lies above the root says nothing about what is in it.
    if (target === undefined || (target !== root && isWithin(root, target))) return
    const names = this.#namesByTarget.get(foldCase(target)) ?? []
    names.push(name)
    this.#namesByTarget.set(foldCase(target), names)
    this.targets.add(target)
  }
}

/** Undefined for a link that leads nowhere that the host can go. */
function targetOf(link: string): string | undefined {
  try {
    return resolveLinks(link)
  } catch (error) {
    if (['ELOOP', 'EACCES', 'ENAMETOOLONG'].includes(errnoOf(error) ?? '')) return undefined
    throw error
  }
}
