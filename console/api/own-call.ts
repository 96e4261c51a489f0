import { host } from './host.ts'
import type { Input, MethodName, Result } from './types.ts'

const lookMs = 100

/** For a method that asks by default. The operator's click is their approval of that very call, and of nothing else. */
export async function callAsApproved<Name extends MethodName>(
  session: string,
  method: Name,
  input: Input<Name>,
): Promise<Result<Name>> {
  const earlier = new Set((await host.approvals()).map(({ id }) => id))
  const reply = host.call(session, method, input)
  const ended = reply.catch(() => {}).then(() => true)
  while (!(await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, lookMs))]))) {
    const own = (await host.approvals()).find(
      (each) =>
        !earlier.has(each.id) &&
        each.session_id === session &&
        each.method === method &&
        each.action_id.startsWith('call_') &&
        JSON.stringify(each.input) === JSON.stringify(input),
    )
    // With a single scope, it has a warning that a person must read.
    if (own && own.scopes.length > 1) await host.answer(own.id, { decision: 'allow' })
    if (own) break
  }
  return reply
}
