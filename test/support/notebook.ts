import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished } from 'vitest'
import type { testUser } from './cli.ts'
import { eventually, python } from './host.ts'

export async function installKernelspecs(user: ReturnType<typeof testUser>, options: string[] = []) {
  expect(await user.labhost([...options, 'kernelspec', 'install'])).toMatchObject({ status: 0 })
}

/** A front end on jupyter_client, for one test. */
export async function openNotebook(user: ReturnType<typeof testUser>, kernelspec = 'labhost', name = 'a.ipynb') {
  const child = spawn(python, [join(import.meta.dirname, 'front_end.py'), kernelspec], {
    cwd: user.cwd,
    env: { ...user.env, JPY_SESSION_NAME: name },
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const [messages, exited] = [[], once(child, 'exit')]
  createInterface(child.stdout).on('line', (line) => messages.push(JSON.parse(line)))
  const close = async () => void (await Promise.all([exited, child.stdin.end()]))
  onTestFinished(close)

  function send(type: string, content = {}, buffers: string[] = [], id: string = randomUUID()) {
    if (id !== 'start') child.stdin.write(`${JSON.stringify({ id, type, content, buffers })}\n`)
    const all = (wanted: string) => messages.filter(({ parent, type }) => parent === id && type === wanted)
    const until = (wanted: string, test = (_) => true) =>
      eventually(
        () =>
          all(wanted).find(test) ?? Promise.reject(new Error(`No ${wanted}: ${JSON.stringify(messages.slice(-5))}`)),
      )
    const text = (name = 'stdout') =>
      all('stream')
        .map(({ content }) => (content.name === name ? content.text : ''))
        .join('')
    async function end() {
      const reply = type.endsWith('_request') ? (await until(type.replace(/request$/, 'reply'))).content : undefined
      await until('status', ({ content }) => content.execution_state === 'idle')
      return { reply, all, stdout: text(), stderr: text('stderr') }
    }
    return { until, end }
  }
  const start = (code: string, more = {}) =>
    send('execute_request', { code, silent: false, allow_stdin: true, ...more })

  const { file } = (await send('', {}, [], 'start').until('done')).content
  return {
    messages,
    connectionFile: file,
    send,
    start,
    close,
    run: (code: string, more = {}) => start(code, more).end(),
    type: (value: string) => void send('input_reply', { value }),
    manage: (action: 'interrupt' | 'restart') => send(`${action}_kernel`).until('done'),
  }
}

/** Where a stream breaks into messages is a matter of timing, and ids and addresses change from run to run. */
export function comparable(outputs) {
  const merged = []
  for (const output of outputs) {
    const last = merged.at(-1)
    if (output.output_type === 'stream' && last?.name === output.name) last.text += [output.text].flat().join('')
    else merged.push({ ...output, ...(output.text && { text: [output.text].flat().join('') }) })
  }
  return JSON.parse(JSON.stringify(merged).replace(/(0x|display_id=)[0-9a-f]{6,}/g, '$1'))
}
