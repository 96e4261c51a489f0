import { isWithin } from '#lib/paths'
import type { Mount, Session } from '#sdk'

const none: readonly Mount[] = []

/** The operator's mounts, and those that a session has been granted. Like its variables, these last until the host stops. */
export class Mounts {
  readonly #configured: readonly Mount[]
  readonly #bySession = new Map<string, readonly Mount[]>()

  constructor(configured: readonly Mount[]) {
    this.#configured = configured
  }

  of({ id, remote }: Session): readonly Mount[] {
    if (remote) return remote.paths?.mounts ?? none
    return this.#bySession.get(id) ?? this.#configured
  }

  /** It never takes a right away, so one for reading adds nothing to one for writing. */
  grant(session: Session, mount: Mount): void {
    const holds = (outer: Mount, inner: Mount): boolean =>
      isWithin(inner.path, outer.path) && (outer.writable || !inner.writable)
    const mounts = this.of(session)
    if (mounts.some((each) => holds(each, mount))) return
    this.#bySession.set(session.id, [...mounts.filter(({ path }) => path !== mount.path), mount])
  }

  endSession(id: string): void {
    this.#bySession.delete(id)
  }
}
