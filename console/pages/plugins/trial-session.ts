import { hasCode } from '../../../sdk/error-codes.ts'
import { host } from '../../api/host.ts'

const name = 'Console trials'

/** Every call needs a session. This one keeps what is tried here out of anyone's work. */
export function trialSession(): Promise<string> {
  return host.openSession(name).catch(async (error) => {
    if (!hasCode(error, 'conflict')) throw error
    return host.openSession(`${name} in ${(await host.me()).process}`)
  })
}
