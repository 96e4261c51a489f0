import { setImmediate as nextTurn } from 'node:timers/promises'
import { clip, didYouMean } from '#lib/wording'
import { HostError } from '#sdk'
import { type Manifest, readManifest } from './manifest.ts'
import type { Skipped } from './methods.ts'
import { isUsableName, manifestFile, moduleOf, nameRule } from './names.ts'
import type { Limits } from './options.ts'
import { type SkillSource, tooLarge } from './sources/source.ts'

/** A skill that is in effect, whether or not it can be loaded. */
export interface Entry {
  name: string
  source: SkillSource
}

export interface Skill extends Entry, Manifest {}

/** The skills as one caller sees them now. What it is not allowed is never read. */
export class VisibleSkills {
  /** Those that are hidden by another or have an unusable name, and scopes that cannot be read at all. */
  readonly skipped: Skipped[] = []
  readonly #byModule = new Map<string, Entry>()
  readonly #limits: Limits

  /** `sources` are in order of precedence. */
  constructor(sources: readonly SkillSource[], allows: (name: string) => boolean, limits: Limits) {
    this.#limits = limits
    for (const source of sources) {
      try {
        for (const name of source.names().filter(allows)) this.#add({ name, source })
      } catch (error) {
        this.skipped.push({ name: null, origin: source.origin, reason: reasonOf(error) })
      }
    }
  }

  /** Letter case, and dashes for underscores, make no difference. */
  entry(name: string): Entry | undefined {
    return this.#byModule.get(moduleOf(name))
  }

  require(name: string): Entry {
    const entry = this.entry(name)
    if (!entry) throw this.missing(name)
    return entry
  }

  /** The same words for a skill that does not exist and for one that the caller is not allowed. */
  missing(name: string): HostError {
    const known = [...this.#byModule.values()].map((entry) => entry.name)
    const hint = didYouMean(name, name.length > 3 ? known : []) || ' Find one with search_skills.'
    return new HostError('not_found', `The skill "${clip(name, 100)}" does not exist.${hint}`)
  }

  /** A broken skill fails. It never gives way to one of the same name that it hides. */
  load(entry: Entry): Skill {
    try {
      return parse(entry, entry.source.read(entry.name, manifestFile))
    } catch (error) {
      const subject = `The ${entry.source.origin} skill "${entry.name}"`
      throw new HostError('failed', `${subject} cannot be loaded. ${reasonOf(error)}`)
    }
  }

  /** Loads every skill, sorted by name. */
  async loadAll(signal?: AbortSignal): Promise<{ skills: Skill[]; skipped: Skipped[] }> {
    const { scopeBytes } = this.#limits
    const skills: Skill[] = []
    const skipped = [...this.skipped]
    const bytesRead = new Map<SkillSource, number>()
    for (const entry of this.#byModule.values()) {
      const { name, source } = entry
      await nextTurn(undefined, { signal })
      try {
        const before = bytesRead.get(source) ?? 0
        if (before > scopeBytes)
          throw tooLarge(`The SKILL.md files of a scope may have ${scopeBytes} bytes in all`, 'scopeBytes')
        const bytes = source.read(name, manifestFile)
        bytesRead.set(source, before + (bytes?.length ?? 0))
        skills.push(parse(entry, bytes))
      } catch (error) {
        skipped.push({ name, origin: source.origin, reason: reasonOf(error) })
      }
    }
    return { skills: skills.sort((a, b) => (a.name < b.name ? -1 : 1)), skipped }
  }

  #add(entry: Entry): void {
    const { name, source } = entry
    const skip = (reason: string) => this.skipped.push({ name, origin: source.origin, reason })
    const first = this.entry(name)
    if (!isUsableName(name)) skip(`${nameRule}. Rename its folder.`)
    else if (first) skip(`The ${first.source.origin} skill "${first.name}" takes precedence.`)
    else this.#byModule.set(moduleOf(name), entry)
  }
}

export function parse(entry: Entry, manifest: Buffer | undefined): Skill {
  if (!manifest) throw new HostError('failed', `It has no file named exactly ${manifestFile}.`)
  return { ...entry, ...readManifest(manifest, entry.name) }
}

/** A fault of the host's own is no reason to skip a skill, and is thrown again. */
export function reasonOf(error: unknown): string {
  if (error instanceof HostError) return error.message
  throw error
}
