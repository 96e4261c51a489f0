import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'

test.each([0, 600])('a cell that dies with its client is listed, with a wait of %i s', async (wait) => {
  const user = testUser()
  const { client, tool } = await mcpOverStdio(user)
  const { session } = (await tool('open_session')).data
  const code = 'open("begun", "w").close(); import time; time.sleep(600)'
  const running = tool('run_cell', { code, session, wait }).catch(() => {})
  await eventually(() => expect(existsSync(join(user.cwd, 'begun'))).toBe(true))
  await client.close()
  await running

  const call = async (method: string) => (await user.labhost(['call', method, '--session', session])).json()
  const { cells } = await eventually(async () => (await call('kernel.cells')).result ?? Promise.reject())
  expect(cells).toMatchObject([{ status: 'lost' }])
  expect((await call('session_status')).result.recovery).toMatchObject({
    status: 'recovered',
    lost_cells: [cells[0].cell_id],
  })
})
