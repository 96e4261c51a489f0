import type { Call, Implementation } from '#sdk'
import type { Library } from './library.ts'
import type { inspectingMethods, Scope } from './methods.ts'
import { History } from './versions.ts'

export function inspecting(library: Library): Implementation<typeof inspectingMethods> {
  /** A deleted skill still has its history. */
  function inspect(call: Call, name: string, scope: Scope) {
    library.requireAllowed(call, name)
    const shelves = library.shelves(call.session)
    const shelf = shelves[scope]
    const history = new History(library.db, shelf, name)
    const view = library.viewWithNotices(call)
    const entry = view.entry(name)
    if (entry?.name !== name && history.list(1).length === 0) throw view.missing(name)
    const exists = shelf.names().includes(name)
    const status = {
      name,
      scope,
      exists,
      version_id: (exists && history.holding(shelf.contents(name).files)) || null,
      draft_version_id: shelves.draft.versionOf(name) ?? null,
      in_effect: entry?.shelf.origin ?? null,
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
