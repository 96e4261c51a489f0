import { type Assessment, type Call, HostError, type Implementation, type Secrets } from '#sdk'
import { requireAuthority } from './authority.ts'
import type { Library } from './library.ts'
import type { editingMethods } from './methods.ts'
import { manifestFile, pathInSkill, sidecarFile } from './names.ts'
import type { SidecarGate } from './sidecar-gate.ts'
import { type Files, requireFileFits, requireSkillFits, type SkillFile, tooLarge } from './sources/source.ts'
import { textOf } from './text.ts'
import { History } from './versions.ts'
import { type Entry, parse, reasonOf } from './visible.ts'

interface Draft {
  name: string
  files: Map<string, SkillFile>
  warnings: string[]
}

/** Nothing is awaited between opening a draft and saving it, so edits from several threads all count. */
export function editing(library: Library, gate: SidecarGate, secrets: Secrets): Implementation<typeof editingMethods> {
  const { db, limits } = library

  function guard(input: { name: string }, call: Call): Assessment {
    requireAuthority(library, call, input.name, 'draft')
    return library.byTrueName(input, call)
  }

  /** A first edit starts from a copy of the skill that is in effect, if there is one. */
  function open(call: Call, name: string): Draft {
    const base = library.visibleWithNotices(call).entry(name)
    const { files, omitted = [] } = base?.source.contents(base.name) ?? {}
    return { name: base?.name ?? name, files: new Map(files), warnings: omitted }
  }

  function save({ session, principal }: Call, { name, files, warnings }: Draft) {
    requireSkillFits(files, limits)
    const source = library.sources(session).draft
    if (!source.versionOf(name) && source.names().length >= limits.scopeSkills)
      throw tooLarge(`A session may have ${limits.scopeSkills} drafts`, 'scopeSkills')
    const authorship = { action: 'edit', user: principal.user, session_id: session.id } as const
    const version_id = new History(db, source, name).add(files, authorship)
    source.activate(name, version_id)
    return { ok: true as const, name, version_id, warnings: [...warnings, ...remarksOn({ name, source }, files)] }
  }

  return {
    edit: {
      guard,
      async handle({ name, content, old_string, ...input }, call) {
        const draft = open(call, name)
        const path = pathInSkill(input.path)
        requireRoomFor(path, draft.files)
        const before = draft.files.get(path)
        const text = old_string === undefined ? content : replaced(path, before, old_string, content)
        const masked = secrets.mask(call.session, text)
        if (masked !== text) draft.warnings.push(`A secret in "${path}" was masked. Get it from host.credentials.`)
        const bytes = Buffer.from(masked)
        requireFileFits(path, bytes.length, limits)
        draft.files.set(path, { bytes, executable: before?.executable ?? false })
        return {
          ...save(call, draft),
          path,
          mode: old_string === undefined ? 'overwrite' : 'replace',
          sidecar_gate: path === sidecarFile ? await gate.check(call, bytes) : null,
        }
      },
    },

    removeFile: {
      guard,
      handle(input, call) {
        library.visible(call).require(input.name)
        const draft = open(call, input.name)
        const path = pathInSkill(input.path)
        if (!draft.files.delete(path)) throw new HostError('not_found', `The skill "${draft.name}" has no "${path}".`)
        return { ...save(call, draft), path }
      },
    },
  }
}

function replaced(path: string, file: SkillFile | undefined, oldString: string, newString: string): string {
  if (!file) throw new HostError('not_found', `The skill has no "${path}". Leave out old_string to create it.`)
  const text = textOf(file.bytes)
  if (text === undefined) throw new HostError('invalid_input', `"${path}" is not text. It can only be overwritten.`)
  const wanted = oldString.replace(/\r\n?/g, '\n')
  if (!text.includes(wanted))
    throw new HostError('not_found', `old_string is not in "${path}", so nothing changed. See it with skills.read.`)
  // A function, or "$&" in the new text would be a pattern.
  return text.replace(wanted, () => newString)
}

/** A draft must fit on any disk later, even one that ignores case. */
function requireRoomFor(path: string, files: Files): void {
  const asFolder = (each: string): string => `${each.normalize().toLowerCase()}/`
  const overlaps = (other: string): boolean =>
    asFolder(other).startsWith(asFolder(path)) || asFolder(path).startsWith(asFolder(other))
  const clash = files.has(path) ? undefined : [...files.keys()].find(overlaps)
  if (clash) throw new HostError('conflict', `A skill cannot hold both "${path}" and "${clash}". Choose another path.`)
}

function remarksOn(draft: Entry, files: Files): string[] {
  try {
    return parse(draft, files.get(manifestFile)?.bytes).warnings
  } catch (error) {
    return [`The draft is saved, but cannot be loaded yet. ${reasonOf(error)}`]
  }
}
