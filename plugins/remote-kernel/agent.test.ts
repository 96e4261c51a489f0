import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { python } from '../../test/support/host.ts'

test('a process that ends before it hands over its listener leaves every later socket readable', () => {
  const code = `
import asyncio, socket
from labhost_agent.link import Link
from labhost_agent.process import Process
from labhost_agent.streams import Streams
from labhost_agent.trees import Trees

async def main():
    process = Process("half started", Link({}), Streams(), Trees())
    process._await_listener()
    await asyncio.sleep(0.01)
    process.close()
    await asyncio.sleep(0.01)
    # The first of these gets the descriptor that was freed.
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_unix_connection(sock=ours)
    theirs.send(b"heard")
    print((await asyncio.wait_for(reader.read(5), 10)).decode())

asyncio.run(main())`
  expect(execFileSync(python, ['-Bc', code], { cwd: import.meta.dirname, encoding: 'utf8' })).toBe('heard\n')
})
