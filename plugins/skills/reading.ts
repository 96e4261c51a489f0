import { clip } from '#lib/wording'
import { type Call, HostError, type Implementation } from '#sdk'
import type { Library } from './library.ts'
import type { Gate, readingMethods } from './methods.ts'
import { importOf, pathInSkill, sidecarFile } from './names.ts'
import { namedLike, SkillSearch } from './search.ts'
import type { SidecarGate } from './sidecar-gate.ts'
import { textOf } from './text.ts'
import { type Entry, reasonOf, type Skill, type VisibleSkills } from './visible.ts'

const docChars = 1500

export function reading(library: Library, gate: SidecarGate): Implementation<typeof readingMethods> {
  const search = new SkillSearch()

  async function sidecarOf(call: Call, entry: Entry): Promise<{ import: string | null; sidecar_gate: Gate | null }> {
    try {
      const code = entry.source.read(entry.name, sidecarFile)
      if (!code) return { import: null, sidecar_gate: null }
      return { import: importOf(entry.name), sidecar_gate: await gate.check(call, code) }
    } catch (error) {
      return { import: null, sidecar_gate: { ok: false, error: reasonOf(error) } }
    }
  }

  return {
    async search({ query, limit }, call) {
      const visible = library.visibleWithNotices(call)
      const { skills, skipped } = await visible.loadAll(call.signal)
      const unread = skipped.length - visible.skipped.length
      if (unread > 0) call.notice('skills_skipped', `${unread} skill(s) could not be searched. skills.list says why.`)
      const found = []
      for (const { skill, score } of (await search.rank(skills, query)).slice(0, limit)) {
        const doc = clip(skill.instructions, docChars)
        found.push({ ...summary(skill), ...(await sidecarOf(call, skill)), score, doc })
      }
      return found
    },

    load: {
      guard: async ({ name }, call) => ({ target: (await closest(library.visible(call), name, call.signal)).name }),
      async handle({ name }, call) {
        const skill = await closest(library.visibleWithNotices(call), name, call.signal)
        if (skill.name !== name)
          call.notice('skill_substituted', `"${name}" was taken to mean the skill "${skill.name}".`)
        return { ...summary(skill), content: skill.content, ...(await sidecarOf(call, skill)) }
      },
    },

    async list(_, call) {
      const { skills, skipped } = await library.visible(call).loadAll(call.signal)
      return { skills: skills.map(summary), skipped }
    },

    get: {
      guard: library.byTrueName,
      async handle({ name }, call) {
        const visible = library.visibleWithNotices(call)
        const skill = visible.load(visible.require(name))
        const { files, omitted } = skill.source.contents(skill.name)
        return {
          ...summary(skill),
          ...(await sidecarOf(call, skill)),
          warnings: [...skill.warnings, ...omitted],
          files: [...files.keys()].sort(),
        }
      },
    },

    read: {
      guard: library.byTrueName,
      handle(input, call) {
        const { name, source } = library.visibleWithNotices(call).require(input.name)
        const path = pathInSkill(input.path)
        const bytes = source.read(name, path)
        if (!bytes)
          throw new HostError('not_found', `The skill "${name}" has no "${path}". skills.get lists its files.`)
        const text = textOf(bytes)
        const encoding = text === undefined ? 'base64' : 'text'
        return { name, origin: source.origin, path, content: text ?? bytes.toString('base64'), encoding }
      },
    },

    sidecar: {
      guard: library.byTrueName,
      handle(input, call) {
        const visible = library.visibleWithNotices(call)
        const { name, source } = visible.load(visible.require(input.name))
        const code = source.read(name, sidecarFile)
        if (!code) throw new HostError('not_found', `The skill "${name}" has no ${sidecarFile} to import.`)
        return { name, origin: source.origin, source_base64: code.toString('base64') }
      },
    },
  }
}

/** The skill of this name, or else the only one that it could mean. */
async function closest(visible: VisibleSkills, name: string, signal: AbortSignal): Promise<Skill> {
  const exact = visible.entry(name)
  if (exact) return visible.load(exact)
  const candidates = namedLike((await visible.loadAll(signal)).skills, name)
  const [only, another] = candidates
  if (!only) throw visible.missing(name)
  if (another) {
    const names = clip(candidates.map((each) => each.name).join(', '), 500)
    throw new HostError('not_found', `"${name}" could mean several skills. Name one of them: ${names}.`)
  }
  return only
}

function summary({ name, source, description, warnings }: Skill) {
  return { name, origin: source.origin, description, warnings }
}
