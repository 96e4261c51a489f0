import { Budget } from './budget.ts'
import type { Context } from './context.ts'
import type { Walk, WorkspaceFile, WorkspaceFiles } from './contract.ts'
import { isPlainFile } from './disk/disk.ts'
import { refusal } from './disk/failures.ts'
import { publish } from './disk/publish.ts'
import { publishUnlessDifferent } from './no-overwrite.ts'
import type { Boundary } from './rules/boundary.ts'
import { compare } from './search/collection.ts'
import { scan } from './search/scan.ts'

export function serviceOver(context: Context, known?: Boundary): WorkspaceFiles {
  const { gate, disk, options } = context
  return {
    batch: async (call) => serviceOver(context, await gate.boundary(call)),

    assess: (call, path, access) => gate.assess(call, path, access),

    async open(call, path) {
      const { place } = await gate.admit(call, path, 'read', known)
      const { descriptor, stats } = disk.open(place)
      call.track?.read(place.name)
      return { path: place.name, stats, handle: await disk.toHandle(descriptor) }
    },

    async write(call, path, content, { exclusive, overwrite = true, mode } = {}) {
      const { place } = await gate.admit(call, path, 'write', known)
      const save = overwrite || exclusive ? publish : publishUnlessDifferent
      const settings = { exclusive, mode, call }
      if (content instanceof Uint8Array) return save(disk, place, { ...settings, content: [content] })
      // A download can take long enough for the name to come to mean something else.
      const confirm = async (): Promise<void> => {
        if ((await gate.admit(call, path, 'write', known)).place.path !== place.path)
          throw refusal('conflict', path, 'came to lead elsewhere while it was being written. Nothing was saved.')
      }
      return save(disk, place, { ...settings, content, confirm })
    },

    async remove(call, path) {
      const { place } = await gate.admit(call, path, 'write', known)
      disk.remove(place)
    },

    async removeEmptyFolder(call, path) {
      const { place } = await gate.admit(call, path, 'write', known)
      return disk.removeEmptyFolder(place)
    },

    async walk(call) {
      const { place, boundary } = await gate.admit(call, '.', 'list', known)
      const files: WorkspaceFile[] = []
      const passedOver: Walk['passedOver'] = []
      const incomplete = await scan({ disk, boundary, budget: new Budget(options, call.signal) }, place, {
        enters: () => true,
        visit({ kind, path, relative, at }) {
          if (kind === 'folder') return
          const stats = kind === 'file' && !boundary.isSensitive(path) ? disk.system.stat(at) : undefined
          const reason = ({ link: 'link', other: 'special', file: stats ? 'hard_link' : 'sensitive' } as const)[kind]
          if (stats && isPlainFile(stats)) files.push({ path: relative, stats })
          else passedOver.push({ path: relative, reason })
        },
      })
      return { files: files.sort((a, b) => compare(a.path, b.path)), passedOver, incomplete }
    },
  }
}
