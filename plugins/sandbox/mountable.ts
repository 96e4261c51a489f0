import { tmpdir } from 'node:os'
import { delimiter } from 'node:path'
import { isSecretPath } from 'labhost/plugins/files/contract'
import { follow } from '#lib/links'
import { isWithin } from '#lib/paths'
import type { Settings } from '#sdk'
import { isTooMuch } from './trust.ts'

/** Sockets and devices lead out of the sandbox, and a kernel's scratch folder into another's. */
const systemsOwn = /^\/(proc|sys|dev|etc|(var\/)?run(?!\/media\/))(\/|$)|\/labhost-[0-9a-f]{12}(\/|$)/

/** Why a cell may not be given this real path, even by a person who is asked. */
export function whyNotMountable(path: string, writable: boolean, settings: Settings): string | undefined {
  const holds = (other: string): boolean => isWithin(follow(other)?.real ?? other, path)
  if (systemsOwn.test(path) || [tmpdir(), '/tmp'].some(holds)) return "is the system's own"
  if (isTooMuch(path, settings)) return "is the whole home folder, or among the host's private files"
  if (isSecretPath(path)) return 'is a secret path'
  const programFolders = (settings.env.PATH ?? '').split(delimiter).filter(Boolean)
  // Programs keep their settings, and so what they run, in hidden folders.
  if (writable && (programFolders.some(holds) || path.includes('/.')))
    return 'holds what runs outside the sandbox, so it can only be read'
  return undefined
}
