import { existsSync } from 'node:fs'
import { basename, join, relative } from 'node:path'
import { protectedFolders } from 'labhost/plugins/files/contract'
import { HostError } from '#sdk'
import { type LeftOut, type Operation, type Snapshot, stampOf } from './snapshot.ts'

interface Listing extends Pick<Snapshot, 'leftOut' | 'incomplete'> {
  wanted: { path: string; size: number; stamp: string }[]
}

const environmentMarkers = ['pyvenv.cfg', 'conda-meta/history']

/** Chooses what a checkpoint would hold, and opens no file. It is refused at the first one that passes a limit. */
export async function listWorkspace({ call, files, options, settings }: Operation): Promise<Listing> {
  const { workspace } = call.session
  // No call may write what the host runs, so it could not be restored.
  const hostCode = new Set([...protectedFolders, ...settings.codePaths.map((path) => relative(workspace, path))])
  const isIgnored = (path: string): boolean => hostCode.has(path) || options.ignore.includes(basename(path))
  const isEnvironment = (path: string): boolean =>
    environmentMarkers.some((marker) => existsSync(join(workspace, path, marker)))

  const wanted: Listing['wanted'] = []
  const leftOut: LeftOut[] = []
  let bytes = 0
  const incomplete = await files.visit(call, {
    enters(path) {
      const isLeftOut = isIgnored(path) || isEnvironment(path)
      if (isLeftOut) leftOut.push({ path, reason: 'ignored' })
      return !isLeftOut
    },
    passOver: ({ path, reason }) => leftOut.push({ path, reason: isIgnored(path) ? 'ignored' : reason }),
    file({ path, stats }) {
      const [size, stamp] = [stats.size, stampOf(stats)]
      if (isIgnored(path)) return void leftOut.push({ path, reason: 'ignored' })
      if (size > options.fileBytes) return void leftOut.push({ path, reason: 'too_large', stamp })
      wanted.push({ path, size, stamp })
      bytes += size
      if (wanted.length > options.checkpointFiles) throw tooLarge(`${options.checkpointFiles} files`, 'checkpointFiles')
      if (bytes > options.checkpointBytes) throw tooLarge(`${options.checkpointBytes} bytes`, 'checkpointBytes')
    },
  })
  return { wanted, leftOut, incomplete }
}

function tooLarge(limit: string, option: string): HostError {
  return new HostError(
    'too_large',
    `The workspace holds over ${limit}, which is the most that a checkpoint may. ` +
      `An operator can name folders in the option session.ignore, or raise session.${option}.`,
  )
}
