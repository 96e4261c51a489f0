import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually } from '../support/host.ts'
import { modelKey, scriptedModel } from '../support/model.ts'

test('the answers of a batch outlast a SIGKILL, with secrets masked', async () => {
  const special = { 0: `The key is ${modelKey}`, 1: 'It is hunter2-later', 2: { status: 400 } }
  const { env, asked } = await scriptedModel(({ task }) =>
    Number(task) < 200 ? (special[task] ?? `Answer ${task}`) : new Promise(() => {}),
  )
  const config = `export default { rules: [{ method: 'credentials.set', decision: 'allow' }] }`
  const user = testUser({ 'config.ts': config }, { ...env, LABHOST_CONFIG: 'config.ts' })
  const first = await user.serve()
  const session = await first.client.openSession()
  const request = Array.from({ length: 300 }, (_, index) => String(index))
  const batch = session.call('llm', { request }).catch((error) => error)
  await eventually(() => expect(asked).toHaveLength(232))
  await expect(session.call('llm.partial')).rejects.toMatchObject({ code: 'not_found' })
  await session.call('credentials.set', { name: 'password', value: 'hunter2-later' })
  first.child.kill('SIGKILL')
  await Promise.all([first.ended, batch])

  const { call } = await (await user.serve()).client.resumeSession(session.id)
  const { answers, errors } = await call('llm.partial')
  const plain = request.slice(3).map((task) => (Number(task) < 200 ? `Answer ${task}` : null))
  expect(answers).toEqual(['The key is [redacted]', 'It is [redacted]', null, ...plain])
  expect(errors).toHaveLength(101)
  expect(errors[0]).toMatchObject({ index: 2, code: 'upstream_error' })
  for (const name of readdirSync(user.dataDir).filter((name) => name.startsWith('labhost.db')))
    expect(readFileSync(join(user.dataDir, name), 'latin1')).not.toMatch(new RegExp(`${modelKey}|hunter2`))
})
