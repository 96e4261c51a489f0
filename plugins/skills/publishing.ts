import { join } from 'node:path'
import { withLock } from '#lib/lock'
import { makeFolder } from '#lib/sync'
import { type Call, type Guarded, HostError, type Implementation, type Method, type z } from '#sdk'
import { requireAuthority } from './authority.ts'
import type { Library } from './library.ts'
import type { Origin, publishingMethods, Scope } from './methods.ts'
import { sidecarFile } from './names.ts'
import type { SidecarGate } from './sidecar-gate.ts'
import type { FolderSource } from './sources/folder.ts'
import type { Files } from './sources/source.ts'
import { filesOf, History, type StoredVersion } from './versions.ts'

/** What a call is about to do, worked out without changing anything. */
interface Plan<Result> {
  /** Differs whenever the call would do something else. */
  subject: string
  carryOut(): Result
}

/** It outlives the plugin, which may be disposed as idle while a person decides. */
const askedFor = new WeakMap<Call, string>()

export function publishing(library: Library, gate: SidecarGate): Implementation<typeof publishingMethods> {
  const { db, settings } = library

  /** Plans before the approval, so that nobody is asked in vain, and again after it, so that it covers what is done. */
  function approved<M extends Method>(
    plan: (input: z.output<M['input']>, call: Call) => Plan<z.input<M['output']>>,
    vet?: (input: z.output<M['input']>, call: Call) => Promise<void>,
  ): Guarded<M> {
    return {
      async guard(input, call) {
        askedFor.set(call, plan(input, call).subject)
        await vet?.(input, call)
        return undefined
      },
      async handle(input, call) {
        const folder = join(settings.dataDir, 'skills')
        makeFolder(folder)
        const carryOutAsAsked = (): z.input<M['output']> => {
          const { subject, carryOut } = plan(input, call)
          if (subject === askedFor.get(call)) return carryOut()
          throw new HostError('conflict', 'The skill changed while this call waited, so nothing was done. Call again.')
        }
        return withLock(join(folder, 'lock'), carryOutAsAsked, call.signal)
      },
    }
  }

  /** What the source has under this name now, provided that a version can hold all of it. */
  function replaceable(source: FolderSource, name: string): Files | undefined {
    source.requireRoomFor(name)
    if (!source.has(name)) return undefined
    const { files, omitted } = source.contents(name)
    if (omitted.length === 0) return files
    throw new HostError('conflict', `${omitted[0]} It would be lost. Move it out of ${join(source.path, name)} first.`)
  }

  /** Plans to replace a folder. What someone wrote there by hand first becomes a version. */
  function replacement(source: FolderSource, name: string): (files: Files | null) => void {
    const present = replaceable(source, name)
    return (files) => {
      const history = new History(db, source, name)
      if (present?.size && !history.holding(present))
        history.add(present, { action: 'found', user: null, session_id: null })
      source.replace(name, files)
    }
  }

  function record(call: Call, scope: Scope, name: string, files: Files, action: StoredVersion['action']): string {
    const session_id = action === 'publish' || scope === 'draft' ? call.session.id : null
    const history = new History(db, library.sources(call.session)[scope], name)
    return history.add(files, { action, user: call.principal.user, session_id })
  }

  function outcome(call: Call, name: string, scope: Scope, expected: Origin | null) {
    const in_effect = library.visible(call).entry(name)?.source.origin ?? null
    if (in_effect && in_effect !== expected)
      call.notice(
        'skill_in_effect',
        `The ${scope} skill "${name}" changed, but this session loads the ${in_effect} one.`,
      )
    return { ok: true as const, name, scope, in_effect }
  }

  type Methods = typeof publishingMethods
  return {
    publish: approved<Methods['publish']>(
      ({ name, scope }, call) => {
        requireAuthority(library, call, name, scope)
        const { draft, [scope]: source } = library.sources(call.session)
        const visible = library.visible(call)
        const entry = visible.require(name)
        const version = draft.versionOf(name)
        if (!version) throw new HostError('not_found', `This session has no draft named "${name}". Use skills.edit.`)
        visible.load(entry)
        const replaceWith = replacement(source, name)
        return {
          subject: version,
          carryOut() {
            const files = filesOf(db, version)
            replaceWith(files)
            const version_id = record(call, scope, name, files, 'publish')
            draft.close(name)
            return { ...outcome(call, name, scope, scope), version_id }
          },
        }
      },
      async ({ name }, call) => {
        const code = library.sources(call.session).draft.read(name, sidecarFile)
        const error = code && (await gate.check(call, code)).error
        if (error) throw new HostError('failed', `"${name}" was not published, because of its ${sidecarFile}: ${error}`)
      },
    ),

    delete: approved<Methods['delete']>(({ name, ...input }, call) => {
      library.requireAllowed(call, name)
      const origin = input.scope ?? library.visible(call).require(name).source.origin
      // A bundled name is refused in every scope.
      const scope = origin === 'bundled' ? 'personal' : origin
      requireAuthority(library, call, name, scope)
      const sources = library.sources(call.session)
      if (!sources[scope].names().includes(name)) throw library.visible(call).missing(name)
      const remove = scope === 'draft' ? () => sources.draft.close(name) : replacement(sources[scope], name)
      return {
        subject: scope,
        carryOut() {
          remove(null)
          return outcome(call, name, scope, null)
        },
      }
    }),

    rollback: approved<Methods['rollback']>(({ name, version_id, scope }, call) => {
      requireAuthority(library, call, name, scope)
      const sources = library.sources(call.session)
      const history = new History(db, sources[scope], name)
      const [version] = history.list(1, { version_id })
      if (!version && history.list(1).length === 0) library.visible(call).require(name)
      if (!version)
        throw new HostError(
          'not_found',
          `The ${scope} skill "${name}" has no version ${version_id}. See skills.history.`,
        )
      const replaceWith = scope === 'draft' ? undefined : replacement(sources[scope], name)
      return {
        subject: version.digest,
        carryOut() {
          const files = filesOf(db, version_id)
          replaceWith?.(files)
          const restored = record(call, scope, name, files, 'rollback')
          if (scope === 'draft') sources.draft.activate(name, restored)
          return { ...outcome(call, name, scope, scope), version_id: restored }
        },
      }
    }),
  }
}
