import { createHost } from 'labhost'
import { expect, onTestFinished, test, vi } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'
import { requester } from '../../test/support/requests.ts'

async function serve(dataDir = tempFolder()) {
  const host = await createHost({ plugins: [], dataDir }, { serving: true, log() {} })
  onTestFinished(() => host.close())
  const { url, tokens } = await host.listen(0)
  const as = (token = '') => requester(url, token)
  const codeFor = async (token: string) => (await as(token).post('/v1/sign-in-codes')).code
  const redeem = (code: string) => as().post('/v1/sign-in', { code })
  const signIn = async (token: string) => (await redeem(await codeFor(token))).token
  return { host, tokens, as, codeFor, redeem, signIn }
}

function later(minutes: number) {
  vi.setSystemTime(Date.now() + minutes * 60_000)
  onTestFinished(() => void vi.useRealTimers())
}

test('a code signs an operator in once, and signing out ends it', async () => {
  const { tokens, as, codeFor, redeem } = await serve()
  const code = await codeFor(tokens.operator)
  expect(await as(code).get('/v1/me')).toMatchObject({ status: 401 })
  const { token } = await redeem(code)
  expect(await as(token).get('/v1/me')).toMatchObject({ user: 'local', kind: 'operator' })
  expect(await redeem(code)).toMatchObject({ status: 401, error: { message: expect.stringContaining('works once') } })
  await as(token).post('/v1/sign-out')
  expect(await as(token).get('/v1/me')).toMatchObject({ status: 401 })
})

test('nothing that an agent has signs in', async () => {
  const { tokens, as, redeem } = await serve()
  expect(await as(tokens.agent).post('/v1/sign-in-codes')).toMatchObject({ status: 403 })
  expect(await redeem(tokens.agent)).toMatchObject({ status: 401 })
  expect(await redeem('x'.repeat(5000))).toMatchObject({ status: 413 })
})

test('a code lasts for ten minutes, and its token for a week', async () => {
  const { tokens, as, codeFor, redeem, signIn } = await serve()
  const [code, token] = [await codeFor(tokens.operator), await signIn(tokens.operator)]
  later(11)
  expect(await redeem(code)).toMatchObject({ status: 401 })
  expect(await as(token).get('/v1/me')).toMatchObject({ status: 200 })
  later(7 * 24 * 60)
  expect(await as(token).get('/v1/me')).toMatchObject({ status: 401 })
})

test('revoking a token signs out the browsers that came from it, and signing out never revokes it', async () => {
  const { host, as, signIn } = await serve()
  const parent = host.createToken({ kind: 'operator' })
  const grandchild = await signIn(await signIn(parent.token))
  expect(await as(parent.token).post('/v1/sign-out')).toMatchObject({ status: 409 })
  expect(await as(grandchild).get('/v1/me')).toMatchObject({ status: 200 })
  host.revokeToken(parent.id)
  expect(host.listTokens().map(({ revoked_at }) => revoked_at !== null)).toEqual([true, true, true])
  expect(await as(grandchild).get('/v1/me')).toMatchObject({ status: 401 })
})

test("a server's token is useless at any other host, its successor included", async () => {
  const dataDir = tempFolder()
  const [first, beside] = [await serve(dataDir), await serve(dataDir)]
  const token = await first.signIn(first.tokens.operator)
  expect(await beside.as(token).get('/v1/me')).toMatchObject({ status: 401 })
  await first.host.close()
  expect(await (await serve(dataDir)).as(token).get('/v1/me')).toMatchObject({ status: 401 })
})
