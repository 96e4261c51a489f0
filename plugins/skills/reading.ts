import { clip } from '#lib/wording'
import { type Call, HostError, type Implementation } from '#sdk'
import type { Library } from './library.ts'
import type { Gate, readingMethods } from './methods.ts'
import { importOf, pathInSkill, sidecarFile } from './names.ts'
import { namedLike, SkillSearch } from './search.ts'
import type { SidecarGate } from './sidecar-gate.ts'
import { textOf } from './text.ts'
import { type Entry, reasonOf, type Skill, type View } from './view.ts'

const docChars = 1500

export function reading(library: Library, gate: SidecarGate): Implementation<typeof readingMethods> {
  const search = new SkillSearch()

  async function sidecarOf(call: Call, entry: Entry): Promise<{ import: string | null; sidecar_gate: Gate | null }> {
    try {
      const source = entry.shelf.read(entry.name, sidecarFile)
      if (!source) return { import: null, sidecar_gate: null }
      return { import: importOf(entry.name), sidecar_gate: await gate.check(call, source) }
    } catch (error) {
      return { import: null, sidecar_gate: { ok: false, error: reasonOf(error) } }
    }
  }

  return {
    async search({ query, limit }, call) {
      const view = library.viewWithNotices(call)
      const { skills, skipped } = await view.survey(call.signal)
      const unread = skipped.length - view.skipped.length
      if (unread > 0) call.notice('skills_skipped', `${unread} skill(s) could not be searched. skills.list says why.`)
      const found = []
      for (const { skill, score } of (await search.rank(skills, query)).slice(0, limit)) {
        const doc = clip(skill.instructions, docChars)
        found.push({ ...summary(skill), ...(await sidecarOf(call, skill)), score, doc })
      }
      return found
    },

    load: {
      guard: async ({ name }, call) => ({ target: (await closest(library.view(call), name, call.signal)).name }),
      async handle({ name }, call) {
        const skill = await closest(library.viewWithNotices(call), name, call.signal)
        if (skill.name !== name)
          call.notice('skill_substituted', `"${name}" was taken to mean the skill "${skill.name}".`)
        return { ...summary(skill), content: skill.content, ...(await sidecarOf(call, skill)) }
      },
    },

    async list(_, call) {
      const { skills, skipped } = await library.view(call).survey(call.signal)
      return { skills: skills.map(summary), skipped }
    },

    get: {
      guard: library.byTrueName,
      async handle({ name }, call) {
        const view = library.viewWithNotices(call)
        const skill = view.load(view.require(name))
        const { files, omitted } = skill.shelf.contents(skill.name)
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
        const { name, shelf } = library.viewWithNotices(call).require(input.name)
        const path = pathInSkill(input.path)
        const bytes = shelf.read(name, path)
        if (!bytes)
          throw new HostError('not_found', `The skill "${name}" has no "${path}". skills.get lists its files.`)
        const text = textOf(bytes)
        const encoding = text === undefined ? 'base64' : 'text'
        return { name, origin: shelf.origin, path, content: text ?? bytes.toString('base64'), encoding }
      },
    },

    sidecar: {
      guard: library.byTrueName,
      handle(input, call) {
        const view = library.viewWithNotices(call)
        const { name, shelf } = view.load(view.require(input.name))
        const source = shelf.read(name, sidecarFile)
        if (!source) throw new HostError('not_found', `The skill "${name}" has no ${sidecarFile} to import.`)
        return { name, origin: shelf.origin, source_base64: source.toString('base64') }
      },
    },
  }
}

/** The skill of this name, or else the only one that it could mean. */
async function closest(view: View, name: string, signal: AbortSignal): Promise<Skill> {
  const exact = view.entry(name)
  if (exact) return view.load(exact)
  const candidates = namedLike((await view.survey(signal)).skills, name)
  const [only, another] = candidates
  if (!only) throw view.missing(name)
  if (another) {
    const names = clip(candidates.map((each) => each.name).join(', '), 500)
    throw new HostError('not_found', `"${name}" could mean several skills. Name one of them: ${names}.`)
  }
  return only
}

function summary({ name, shelf, description, warnings }: Skill) {
  return { name, origin: shelf.origin, description, warnings }
}
