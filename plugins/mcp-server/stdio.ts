import { Readable, Writable } from 'node:stream'
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio'
import { quoteBigInts } from '#lib/json'
import { type Access, McpClientState } from './client-state.ts'
import { createServer } from './server.ts'

/** A longer message ends the connection, so this is well above what the host itself accepts. */
const maxBufferSize = 64 * 2 ** 20

/** Serves until the client closes stdin, or `stopped` resolves. */
export async function serveOnStdio(
  access: Access,
  stopped: Promise<void>,
  log: (message: string) => void,
): Promise<void> {
  const { stdin, stdout, stderr } = process
  const write = stdout.write.bind(stdout)
  const protocol = new Writable({ write: (chunk, encoding, done) => void write(chunk, encoding, done) })
  // Whatever else a plugin or a library writes would break the protocol.
  stdout.write = stderr.write.bind(stderr)

  const client = new McpClientState(access)
  const transport = new StdioServerTransport(Readable.from(exactLines(stdin)), protocol, { maxBufferSize })
  const serving = serveStdio(() => createServer(client), { transport, onerror: ({ message }) => log(message) })
  const closed = new Promise<void>((resolve) => {
    const { onclose } = transport
    transport.onclose = () => {
      onclose?.()
      resolve()
    }
  })
  await Promise.race([closed, stopped])
  await serving.close()
  client.leave()
}

/** Whole lines, with their large integers kept from the SDK's parser. One that is too long is the SDK's to refuse. */
async function* exactLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer[] = []
  let size = 0
  for await (const chunk of chunks) {
    const end = size > maxBufferSize ? chunk.length : chunk.lastIndexOf('\n') + 1
    if (end > 0) {
      const lines = Buffer.concat([...held, chunk.subarray(0, end)]).toString()
      yield Buffer.from(lines.split('\n').map(quoteBigInts).join('\n'))
      held = []
      size = 0
    }
    held.push(chunk.subarray(end))
    size += chunk.length - end
  }
}
