import { nullIf } from '../../sdk/error-codes.ts'
import { messageOf } from '../../sdk/errors.ts'
import { keepToken, signInProblem, transport } from './connection.ts'

/** Trades the code in the address for a token, and takes it out of the history. */
export async function redeemLink(): Promise<void> {
  const code = /^#code=(.*)/.exec(location.hash)?.[1]
  if (code === undefined) return
  history.replaceState(null, '', '/')
  await redeem(code).catch((error) => {
    signInProblem.value = messageOf(error)
  })
}

/** The pasted token is not kept: the browser gets one of its own, which expires. */
export async function signInWith(operatorToken: string): Promise<void> {
  const wrong = new Error('That is no operator token of this host. Make one with "labhost token create --operator".')
  if (!/^[!-~]+$/.test(operatorToken)) throw wrong
  const code = await transport(operatorToken)
    .field<string>('code', 'POST', '/v1/sign-in-codes')
    .catch(nullIf('unauthorized'))
  if (code === null) throw wrong
  await redeem(code)
}

export async function signOut(): Promise<void> {
  await transport().json('POST', '/v1/sign-out')
  signInProblem.value = null
  keepToken(null)
}

async function redeem(code: string): Promise<void> {
  keepToken(await transport('').field<string>('token', 'POST', '/v1/sign-in', { body: { code } }))
}
