import type { Call } from '#sdk'
import { Budget, type ScanLimits } from './budget.ts'
import type { Context } from './context.ts'
import type { Visitor, Walk, WorkspaceFile, WorkspaceFiles } from './contract.ts'
import { isPlainFile } from './disk/disk.ts'
import { refusal } from './disk/failures.ts'
import { publish } from './disk/publish.ts'
import { publishUnlessDifferent } from './no-overwrite.ts'
import type { Boundary } from './rules/boundary.ts'
import { compare } from './search/collection.ts'
import { scan } from './search/scan.ts'

export function serviceOver(context: Context, known?: Boundary): WorkspaceFiles {
  const { gate, disk, options, writeLog } = context

  async function visit(call: Call, visitor: Visitor, limits: ScanLimits): Promise<string | null> {
    const { place, boundary } = await gate.admit(call, '.', 'list', known)
    return scan({ disk, boundary, budget: new Budget(limits, call.signal) }, place, {
      enters: ({ relative }) => visitor.enters(relative),
      onHidden({ path, relative }) {
        if (boundary.isDenied(path)) visitor.passOver({ path: relative, reason: 'denied' })
      },
      visit({ kind, path, relative, at }) {
        if (kind === 'folder') return
        const stats = kind === 'file' && !boundary.isSensitive(path) ? disk.system.stat(at) : undefined
        const reason = ({ link: 'link', other: 'special', file: stats ? 'hard_link' : 'sensitive' } as const)[kind]
        if (stats && isPlainFile(stats)) visitor.file({ path: relative, stats })
        else visitor.passOver({ path: relative, reason })
      },
    })
  }

  return {
    batch: async (call) => serviceOver(context, await gate.boundary(call)),

    assess: (call, path, access) => gate.assess(call, path, access, known),

    async open(call, path) {
      const { place } = await gate.admit(call, path, 'read', known)
      const { descriptor, stats } = disk.open(place)
      call.track?.read(place.name)
      return { path: place.name, stats, handle: await disk.toHandle(descriptor) }
    },

    async write(call, path, content, { exclusive, overwrite = true, mode, isCopy } = {}) {
      const { place } = await gate.admit(call, path, 'write', known)
      // A download can take long enough for the name to come to mean something else.
      const confirm = async (): Promise<void> => {
        if ((await gate.admit(call, path, 'write', known)).place.path !== place.path)
          throw refusal('conflict', path, 'came to lead elsewhere while it was being written. Nothing was saved.')
      }
      const source = content instanceof Uint8Array ? { content: [content] } : { content, confirm }
      const save = overwrite || exclusive ? publish : publishUnlessDifferent
      return writeLog.add(call.session, await save(disk, place, { ...source, exclusive, mode, call }), isCopy)
    },

    writesFor: (sessionId, since) => writeLog.of(sessionId, since),

    async remove(call, path) {
      const { place } = await gate.admit(call, path, 'write', known)
      disk.remove(place)
    },

    async removeEmptyFolder(call, path) {
      const { place } = await gate.admit(call, path, 'write', known)
      return disk.removeEmptyFolder(place)
    },

    visit: (call, visitor) => visit(call, visitor, { scanEntries: Infinity, scanSeconds: Infinity }),

    async walk(call) {
      const files: WorkspaceFile[] = []
      const passedOver: Walk['passedOver'] = []
      const collector: Visitor = {
        enters: () => true,
        file: (found) => files.push(found),
        passOver: (found) => passedOver.push(found),
      }
      const incomplete = await visit(call, collector, options)
      return { files: files.sort((a, b) => compare(a.path, b.path)), passedOver, incomplete }
    },
  }
}
