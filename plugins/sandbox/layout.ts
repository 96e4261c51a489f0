import { dirname } from 'node:path'
import { follow, type Link } from '#lib/links'
import { HostError } from '#sdk'

export type Access = 'write' | 'read' | 'hidden'

export interface Layer {
  /** A real path. */
  path: string
  access: Access
  isFolder: boolean
}

const strictness: Access[] = ['write', 'read', 'hidden']

/** As callers see a path: relative to the workspace, or absolute in a mount. */
export function nameOf(path: string, workspace: string | null): string {
  return workspace && path.startsWith(`${workspace}/`) ? path.slice(workspace.length + 1) : path
}

/** The files that a sandboxed process has. Whatever no layer covers is absent, and a deeper layer beats a shallower one. */
export class FileLayout {
  readonly #layers = new Map<string, Layer>()
  readonly #restricted = new Map<string, 'read' | 'hidden'>()
  readonly #links = new Map<string, Link>()

  /** Opens a real path. One that is missing is passed over. */
  open(path: string, access: 'read' | 'write'): this {
    const found = follow(path)
    if (found && found.real !== path)
      throw new HostError('conflict', `${path} has been replaced by a link, so the sandbox cannot hold it.`)
    if (found) this.#put({ path, access, isFolder: found.stats.isDirectory() })
    return this
  }

  /** Makes whatever a path leads to readable if it is absent, and never takes a right away. */
  reveal(path: string): this {
    const real = follow(path)?.real
    if (real && !this.#covering(real)) this.open(real, 'read')
    return this.revealLinks(path)
  }

  revealLinks(path: string): this {
    for (const link of follow(path)?.links ?? []) this.#links.set(link.path, link)
    return this
  }

  /** Takes rights away, and never adds one: a cell may have left a link at the path. */
  restrict(path: string, access: 'read' | 'hidden'): this {
    const found = follow(path)
    const current = found && this.#covering(found.real)?.access
    if (current && strictness.indexOf(access) > strictness.indexOf(current)) {
      this.#put({ path: found.real, access, isFolder: found.stats.isDirectory() })
      this.#restricted.set(found.real, access)
    }
    return this
  }

  /** Hides a path, apart from the layers that are opened within it. */
  hide(path: string): this {
    const found = follow(path)
    if (found) this.#put({ path: found.real, access: 'hidden', isFolder: found.stats.isDirectory() })
    return this
  }

  accessTo(path: string): Access {
    return this.#covering(path)?.access ?? 'hidden'
  }

  /** Shallowest first. */
  layers(): Layer[] {
    return [...this.#layers.values()].sort((a, b) => a.path.length - b.path.length)
  }

  /** What `restrict` has taken away, shallowest first. */
  restrictions(): { path: string; access: 'read' | 'hidden' }[] {
    return [...this.#restricted]
      .map(([path, access]) => ({ path, access }))
      .sort((a, b) => a.path.length - b.path.length)
  }

  /** The links that lead to layers, and lie in none themselves. */
  links(): Link[] {
    return [...this.#links.values()].filter(({ path }) => this.accessTo(path) === 'hidden')
  }

  /** Writable folders above a guarded path. Renaming one would leave that path unguarded at the next start. */
  pinned(): string[] {
    const folders = this.layers().flatMap(({ path, access }) => (access === 'write' ? [] : ancestorsOf(path)))
    return [...new Set(folders)].filter((folder) => !this.#layers.has(folder) && this.accessTo(folder) === 'write')
  }

  #put(layer: Layer): void {
    const existing = this.#layers.get(layer.path)?.access ?? 'write'
    if (strictness.indexOf(layer.access) >= strictness.indexOf(existing)) this.#layers.set(layer.path, layer)
  }

  #covering(path: string): Layer | undefined {
    return [path, ...ancestorsOf(path)].map((each) => this.#layers.get(each)).find(Boolean)
  }
}

/** Nearest first. */
function ancestorsOf(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...ancestorsOf(dirname(path))]
}
