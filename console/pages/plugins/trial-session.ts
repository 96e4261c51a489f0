import { host } from '../../api/host.ts'

/** Every call needs a session. This one keeps what is tried here out of anyone's work. */
export function trialSession(): Promise<string> {
  return host.openSession('Console trials')
}
