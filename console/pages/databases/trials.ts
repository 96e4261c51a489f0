import { host } from '../../api/host.ts'
import { Store } from '../../store.ts'

/** Every call needs a session. This one keeps what is tried here out of anyone's work. */
export function trialSession(): Promise<string> {
  return host.openSession({ name: 'Console trials' })
}

/** It lives outside any page, since a run goes on while the operator looks at another. */
export const canaryRun = new Store<{ isRunning: boolean; error?: unknown; ended: number }>({
  isRunning: false,
  ended: 0,
})

export async function runCanary(databases?: string[]): Promise<void> {
  const { isRunning, ended } = canaryRun.value
  if (isRunning) return
  canaryRun.value = { isRunning: true, ended }
  const error = await trialSession()
    .then((session) => host.call(session, 'science.canary', { databases }))
    .then(
      () => undefined,
      (caught) => caught,
    )
  canaryRun.value = { isRunning: false, error, ended: ended + 1 }
}
