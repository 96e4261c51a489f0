import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { sha256 } from '../support/artifacts.ts'
import { testUser } from '../support/cli.ts'
import { runSession, sharedInputs } from '../support/lineage/session.ts'
import { sessions } from '../support/lineage/sessions.ts'

const inputs = sharedInputs()

test.for(sessions)("each output's script makes it again from its inputs alone: %s", async ([, session]) => {
  const host = await runSession(session, inputs)
  for (const path of Object.keys(session.truth)) {
    const why = await host.call('why', { path })
    const { labhost, cwd } = testUser({ 'again.py': why.script }, { LABHOST_UNATTENDED_APPROVAL: 'allow' })
    const given = why.inputs.filter((each) => !each.producing_cell_id && !each.filename.startsWith('/'))
    // A loop is run whole, with the inputs of its other turns.
    for (const name of /^ *for /m.test(why.script) ? ['.'] : given.map(({ filename }) => filename))
      cpSync(join(inputs.workspace, name), join(cwd, name), { recursive: true })
    const ran = await labhost(['run', 'again.py', '--mount', inputs.mount])
    expect(ran, why.script).toMatchObject({ status: 0 })
    const [remade, first] = [cwd, host.workspace].map((folder) => sha256(readFileSync(join(folder, path))))
    expect(remade, why.script).toBe(first)
  }
})
