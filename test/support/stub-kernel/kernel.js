// A Jupyter kernel for a toy language. Each line of a cell is a command, and then its text.
import { createHmac, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { createInterface } from 'node:readline'
import { Publisher, Reply, Router } from 'zeromq'

const connection = JSON.parse(readFileSync(process.argv[2], 'utf8'))
const sockets = {
  shell: new Router(),
  control: new Router(),
  stdin: new Router(),
  iopub: new Publisher(),
  hb: new Reply(),
}
const separator = connection.transport === 'ipc' ? '-' : ':'
for (const [name, socket] of Object.entries(sockets))
  await socket.bind(`${connection.transport}://${connection.ip}${separator}${connection[`${name}_port`]}`)

const sign = (parts) => createHmac('sha256', connection.key).update(parts.join('')).digest('hex')
let sending = Promise.resolve()

function send(channel, identities, parent, msg_type, content) {
  const header = { msg_id: randomUUID(), msg_type, session: 'stub', version: '5.3' }
  const parts = [header, parent, {}, content].map((part) => JSON.stringify(part))
  sending = sending.then(() => sockets[channel].send([...identities, '<IDS|MSG>', sign(parts), ...parts]))
}

const variables = new Map()
let settings
let count = 0

async function callHost(method, input) {
  const socket = connect(settings.socket)
  socket.write(`${JSON.stringify({ type: 'host_call', id: 1, token: settings.token, method, input })}\n`)
  const [line] = await once(createInterface(socket), 'line')
  socket.end()
  const { result, error } = JSON.parse(line)
  if (error) throw new Error(error.code)
  return JSON.stringify(result)
}

/** What a command returns is printed. */
const commands = {
  boot(...text) {
    settings = JSON.parse(text.join(' '))
  },
  set: (name, value) => void variables.set(name, value),
  get: (name) => variables.get(name),
  read: (path) => readFileSync(path, 'utf8'),
  call: (method, ...input) => callHost(method, JSON.parse(input.join(' '))),
  wait: () => new Promise((_, reject) => process.once('SIGINT', () => reject(new Error('interrupted')))),
  exit: (status) => process.exit(Number(status)),
  list(marker) {
    const unknown = { type: 'word', dtype: null, shape: null, length: null }
    const listed = [...variables].map(([name, preview]) => ({ name, preview, ...unknown }))
    return marker + JSON.stringify({ result: { count: listed.length, truncated: false, variables: listed } })
  },
}

async function execute({ code, silent }, publish) {
  if (!silent) publish('execute_input', { code, execution_count: ++count })
  try {
    for (const [command, ...words] of code.split('\n').map((line) => line.split(' '))) {
      const text = command ? await commands[command](...words) : undefined
      if (text !== undefined) publish('stream', { name: 'stdout', text: `${text}\n` })
    }
    return { status: 'ok' }
  } catch (error) {
    const failure = { ename: 'StubError', evalue: error.code ?? error.message, traceback: [] }
    publish('error', failure)
    return { status: 'error', ...failure }
  }
}

async function serve(channel) {
  for await (const [identity, , signature, ...frames] of sockets[channel]) {
    const parts = frames.slice(0, 4).map(String)
    if (String(signature) !== sign(parts)) continue
    const [header, , , content] = parts.map((part) => JSON.parse(part))
    if (header.msg_type === 'shutdown_request') process.exit(0)
    const publish = (type, body) => send('iopub', [], header, type, body)
    publish('status', { execution_state: 'busy' })
    const reply = header.msg_type === 'execute_request' ? await execute(content, publish) : { status: 'ok' }
    send(channel, [identity], header, header.msg_type.replace('request', 'reply'), reply)
    publish('status', { execution_state: 'idle' })
  }
}

serve('shell')
serve('control')
for await (const frames of sockets.hb) await sockets.hb.send(frames)
