import type { Call, Implementation } from '#sdk'
import type { Library } from './library.ts'
import type { inspectingMethods, Scope } from './methods.ts'
import { History } from './versions.ts'

export function inspecting(library: Library): Implementation<typeof inspectingMethods> {
  /** A deleted skill still has its history. */
  function inspect(call: Call, name: string, scope: Scope) {
    library.requireAllowed(call, name)
    const sources = library.sources(call.session)
    const source = sources[scope]
    const history = new History(library.db, source, name)
    const visible = library.visibleWithNotices(call)
    const entry = visible.entry(name)
    if (entry?.name !== name && history.list(1).length === 0) throw visible.missing(name)
    const exists = source.names().includes(name)
    const status = {
      name,
      scope,
      exists,
      version_id: (exists && history.holding(source.contents(name).files)) || null,
      draft_version_id: sources.draft.versionOf(name) ?? null,
      in_effect: entry?.source.origin ?? null,
    }
    return { status, history }
  }

  return {
    status: ({ name, scope }, call) => inspect(call, name, scope).status,

    history({ name, scope, limit }, call) {
      const { status, history } = inspect(call, name, scope)
      const found = history.list(limit + 1)
      const versions = found.slice(0, limit).map((each) => ({ ...each, active: each.version_id === status.version_id }))
      return { name, scope, versions, truncated: found.length > limit }
    },
  }
}
