// Answers each line of JSON with itself, on the Unix socket that it is given.
import { createServer } from 'node:net'
import { createInterface } from 'node:readline'

createServer((socket) =>
  createInterface(socket).on('line', (line) => socket.write(`${JSON.stringify(JSON.parse(line))}\n`)),
).listen(process.argv[2], () => process.send?.('listening'))
process.once('disconnect', () => process.exit())
