import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { supervise } from '../../lib/process-tree.ts'
import type { Channel } from '../../plugins/kernel/jupyter/channels.ts'
import { JupyterClient } from '../../plugins/kernel/jupyter/client.ts'
import type { Message } from '../../plugins/kernel/jupyter/wire.ts'
import { zeromqChannels } from '../../plugins/kernel/jupyter/zeromq.ts'
import { eventually, python } from '../support/host.ts'

let client: JupyterClient

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-test-'))
  const channels = await zeromqChannels(folder, 'ipc')
  const args = ['-m', 'ipykernel_launcher', '-f', channels.file]
  const kernel = await supervise({ program: python, args, cwd: folder, env: { HOME: folder } })
  client = new JupyterClient(channels, { onBackground() {}, onLost: expect.unreachable })
  await client.untilReady()
  return async () => {
    client.close()
    await kernel.end()
    rmSync(folder, { recursive: true, force: true })
  }
}, 120_000)

async function run(code: string) {
  const reply = await client.execute(code, false, () => {})
  expect(reply?.content).toMatchObject({ status: 'ok' })
}

test('a comm carries buffers and metadata both ways', async () => {
  await run(`
import comm
def opened(channel, _):
    @channel.on_msg
    def answer(message):
        buffers = [bytes(each)[::-1] for each in message["buffers"]]
        channel.send({"heard": message["content"]["data"]}, metadata={"about": message["metadata"]}, buffers=buffers)
comm.get_comm_manager().register_target("reverse", opened)`)
  const answers: Message[] = []
  onTestFinished(client.subscribe((message) => void (message.type === 'comm_msg' && answers.push(message))))

  const buffers = [Buffer.from([0, 255, 10, 128]), Buffer.alloc(0), Buffer.from('<IDS|MSG>')]
  client.send('shell', { type: 'comm_open', content: { comm_id: 'one', target_name: 'reverse', data: {} } })
  const content = { comm_id: 'one', data: { slider: 3 } }
  const id = client.send('shell', { type: 'comm_msg', content, metadata: { version: '2.1.0' }, buffers })

  await eventually(() => expect(answers).toHaveLength(1))
  expect(answers[0]).toMatchObject({
    identities: [Buffer.from('comm-one')],
    header: { msg_type: 'comm_msg', msg_id: expect.any(String), date: expect.any(String) },
    parent: { msg_id: id, msg_type: 'comm_msg' },
    metadata: { about: { version: '2.1.0' } },
    content: { comm_id: 'one', data: { heard: { slider: 3 } } },
    buffers: buffers.map((buffer) => Buffer.from(buffer).reverse()),
  })
})

test('a cell asks for input on stdin, and gets the answer', async () => {
  const code = 'import getpass; print(input("Gene? "), len(getpass.getpass("Key? ")))'
  const questions: object[] = []
  let printed = ''
  const onMessage = ({ type, content, header }: Message) => {
    if (type === 'stream') printed += content.text
    if (type !== 'input_request') return
    questions.push(content)
    client.send('stdin', {
      type: 'input_reply',
      parent: header,
      content: { value: content.password ? '12345' : 'EGFR' },
    })
  }
  const request = { type: 'execute_request', content: { code, silent: false, allow_stdin: true } }
  const reply = await client.request('shell', request, { onMessage })
  expect([reply?.content.status, printed]).toEqual(['ok', 'EGFR 5\n'])
  expect(questions).toEqual([
    { prompt: 'Gene? ', password: false },
    { prompt: 'Key? ', password: true },
  ])
})

test('any request gets its reply', async () => {
  await run('expression_counts = 1')
  const request = { type: 'complete_request', content: { code: 'expression_c', cursor_pos: 12 } }
  expect(await client.request('shell', request)).toMatchObject({
    type: 'complete_reply',
    content: { status: 'ok', matches: ['expression_counts'], cursor_start: 0, cursor_end: 12 },
  })
})

test("a subscriber hears every message, each before the request's own listener, until it leaves", async () => {
  const heard: [who: Channel | 'listener', type: string, cause: unknown][] = []
  const leave = client.subscribe(({ type, parent }, channel) => heard.push([channel, type, parent.msg_type]))
  await client.execute('6 * 7', false, ({ type, parent }) => heard.push(['listener', type, parent.msg_type]))
  leave()
  await run('6 * 8')

  const ofCell = heard.filter(([, , cause]) => cause === 'execute_request').map(([who, type]) => `${who} ${type}`)
  expect(ofCell).toContain('shell execute_reply')
  expect(ofCell.filter((line) => !line.startsWith('shell'))).toEqual([
    'iopub status',
    'iopub execute_input',
    'listener execute_input',
    'iopub execute_result',
    'listener execute_result',
    'iopub status',
  ])
})
