import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { evaluate, python, testHost } from '../support/host.ts'

test('a Jupyter client that attaches to the kernel can run nothing', async () => {
  const host = await testHost({ sandbox: 'required' })
  await host.run('from ipykernel import get_connection_file\nx = 1')
  const file = await evaluate(host, 'get_connection_file()')
  const client = `import sys, jupyter_client
client = jupyter_client.BlockingKernelClient(connection_file=sys.argv[1])
client.load_connection_file(); client.start_channels()
for reply in client.execute("x = 2", reply=True, timeout=60), client.inspect("x", reply=True, timeout=60):
    print(reply["content"].get("evalue"))`
  const { stdout } = await promisify(execFile)(python, ['-c', client, file])
  expect(stdout.match(/takes code only from labhost/g)).toHaveLength(2)
  expect(await evaluate(host, 'x')).toBe(1)
})
