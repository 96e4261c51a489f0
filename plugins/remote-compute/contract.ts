import { defineService, type Session } from '#sdk'

export { Folded, Scored } from './models/markers.ts'
export { operations, type WrapperRequest } from './models/operations.ts'

/** The bundled wrapper: ESM-2 scoring and ESMFold, in one Python file. */
export const esmWrapper = new URL('models/labhost_esm.py', import.meta.url)

export interface RemoteTargets {
  /** The aliases that the session's project may use, the default one first. No machine is contacted. */
  aliases(session: Session): string[]
}

export const remoteTargets = defineService<RemoteTargets>('remote-compute.targets')
