import { fstatSync } from 'node:fs'
import { fileStamp } from 'labhost/plugins/provenance/contract'
import { isPlainFile, toHandle } from '#lib/no-follow/file'
import type { Call } from '#sdk'
import { Budget, type ScanLimits } from './budget.ts'
import type { Context } from './context.ts'
import type { Visitor, Walk, WorkspaceFile, WorkspaceFiles, Written } from './contract.ts'
import { refusal } from './disk/failures.ts'
import { writeAtomically } from './disk/write.ts'
import type { Admitted, PathRules } from './rules/path-rules.ts'
import { compare } from './search/collection.ts'
import { scan } from './search/scan.ts'

export function createService(context: Context, known?: PathRules): WorkspaceFiles {
  const { checker, disk, options, provenance } = context

  async function visit(call: Call, visitor: Visitor, limits: ScanLimits): Promise<string | null> {
    const { target, rules } = await checker.admit(call, '.', 'list', known)
    return scan({ disk, rules, budget: new Budget(limits, call.signal) }, target, {
      enters: ({ relative }) => visitor.enters(relative),
      onHidden({ path, relative }) {
        if (rules.isDenied(path)) visitor.passOver({ path: relative, reason: 'denied' })
      },
      visit({ kind, relative, isSensitive, folder, name }) {
        if (kind === 'folder') return
        const stats = kind === 'file' && !isSensitive ? folder.stat(name) : undefined
        const reason = ({ link: 'link', other: 'special', file: stats ? 'hard_link' : 'sensitive' } as const)[kind]
        if (stats && isPlainFile(stats)) visitor.file({ path: relative, stats })
        else visitor.passOver({ path: relative, reason })
      },
    })
  }

  return {
    batch: async (call) => createService(context, await checker.rules(call)),

    assess: (call, path, access) => checker.assess(call, path, access, known),

    async open(call, path, { isInput = true } = {}) {
      const { target } = await checker.admit(call, path, 'read', known)
      const { descriptor, stats } = disk.open(target)
      call.track?.read(target.name)
      if (isInput) provenance.recordRead(call, target.path, fileStamp(fstatSync(descriptor, { bigint: true })))
      return { path: target.name, stats, handle: await toHandle(descriptor) }
    },

    async write(call, path, content, { isCopy, ...how } = {}) {
      const { target } = await checker.admit(call, path, 'write', known)
      const confirm = confirmer(path, target, () => checker.admit(call, path, 'write', known))
      const source = content instanceof Uint8Array ? { content: [content] } : { content, confirm }
      const write = (): Promise<Written> => writeAtomically(disk, target, { ...how, ...source, call })
      return provenance.recordChange(call, target.path, write, isCopy)
    },

    async remove(call, path) {
      const { target } = await checker.admit(call, path, 'write', known)
      await provenance.recordChange(call, target.path, async () => disk.remove(target))
    },

    async removeEmptyFolder(call, path) {
      const { target } = await checker.admit(call, path, 'write', known)
      return disk.removeEmptyFolder(target)
    },

    visit: (call, visitor) => visit(call, visitor, { scanEntries: Infinity, scanSeconds: Infinity }),

    walk: (call) => collect((visitor) => visit(call, visitor, options)),
  }
}

/** A download can take long enough for the name to come to mean something else. */
export function confirmer(
  given: string,
  target: Admitted,
  admit: () => Promise<{ target: Admitted }>,
): () => Promise<void> {
  return async () => {
    if ((await admit()).target.path !== target.path)
      throw refusal('conflict', given, 'came to lead elsewhere while it was being written. Nothing was saved.')
  }
}

export async function collect(visit: (visitor: Visitor) => Promise<string | null>): Promise<Walk> {
  const files: WorkspaceFile[] = []
  const passedOver: Walk['passedOver'] = []
  const incomplete = await visit({
    enters: () => true,
    file: (found) => files.push(found),
    passOver: (found) => passedOver.push(found),
  })
  return { files: files.sort((a, b) => compare(a.path, b.path)), passedOver, incomplete }
}
