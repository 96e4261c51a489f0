import { expect, test } from 'vitest'
import { runSession, sharedInputs } from '../support/lineage/session.ts'
import { sessions } from '../support/lineage/sessions.ts'

const inputs = sharedInputs()
const tally = { sessions: 0, outputs: 0, right: 0, extra: [] as string[] }

test.for(sessions)('no input is missed: %s', async ([name, session]) => {
  const host = await runSession(session, inputs)
  for (const [path, listed] of Object.entries(session.truth)) {
    const why = await host.call('why', { path })
    const truth = listed.split(' ').filter(Boolean)
    const named = [...new Set<string>(why.inputs.map(({ filename }) => filename.replace(inputs.mount, 'MOUNT')))]
    expect.soft(named, `${path}\n${why.script}`).toEqual(expect.arrayContaining(truth))
    expect.soft(why.gaps).toEqual([])
    tally.outputs++
    tally.right += truth.length
    tally.extra.push(...named.filter((each) => !truth.includes(each)).map((each) => `${name}: ${path} ← ${each}`))
  }
  tally.sessions++
})

test('at least 95% of the inputs that are named are true ones', () => {
  console.log(tally)
  expect(tally.sessions).toBeGreaterThanOrEqual(60)
  expect(tally.right / (tally.right + tally.extra.length)).toBeGreaterThanOrEqual(0.95)
})
