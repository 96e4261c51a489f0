import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'

test("the data folder's operator token goes to its own host, and not to what takes the port after it", async () => {
  const user = testUser()
  const { url, child, ended } = await user.serve([], { LABHOST_OPERATOR_TOKEN: undefined })
  expect((await user.labhost(['console', '--url', url])).stdout).toContain('#code=')
  child.kill('SIGKILL')
  await ended

  const sent = []
  const successor = createServer(({ headers }, response) => response.end(String(sent.push(headers.authorization))))
  await once(successor.listen(Number(new URL(url).port), '127.0.0.1'), 'listening')
  onTestFinished(() => void successor.close())
  const refused = await user.labhost(['console', '--url', url])
  expect(sent).toEqual([])
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('Is "labhost serve" running?') })
})
