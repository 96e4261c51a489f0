import { HostError, type Remote, type SessionRequest } from '#sdk'

/** Null for a session on this machine. */
export function remoteOf({ target: given, resources }: SessionRequest): Remote | null {
  if (!given && resources) throw new HostError('invalid_input', 'Resources are for a session that has a target.')
  const [, target, folder] = /^([^:]+)(?::(.+))?$/s.exec(given ?? '') ?? []
  return target ? { target, folder, resources: resources ?? {} } : null
}

/** A session stays where it is. Its next allocation may ask for other resources. */
export function resumedRemote(name: string, stored: Remote | null, request: SessionRequest): Remote | null {
  const wanted = remoteOf(request)
  if (!wanted) return stored
  if (stored?.target === wanted.target && (wanted.folder ?? stored.folder) === stored.folder)
    return { ...stored, resources: request.resources ?? stored.resources }
  const place = stored ? [stored.target, stored.folder ?? []].flat().join(':') : 'this machine'
  throw new HostError('conflict', `Session "${name}" runs on ${place}, which cannot change. Use another name.`)
}
