import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import llm from 'labhost/plugins/llm'
import { type Benchmark, median, milliseconds, withHost } from './benchmark.ts'

const rounds = 7
const prompts = 320
const atOnce = 32
const answerMs = 100

const code = `
prompts = [str(number) for number in range(${prompts})]
assert host.llm(prompts) == prompts`

/** The whole cell is timed. The server echoes each prompt, and shares the host's process. */
const benchmark: Benchmark = async () => {
  const server = createServer(async (request, response) => {
    const [body] = await Promise.all([json(request), sleep(answerMs)])
    const message = { role: 'assistant', content: (body as { messages: { content: string }[] }).messages[0]?.content }
    const usage = { prompt_tokens: 1, completion_tokens: 1 }
    response.end(JSON.stringify({ choices: [{ message, finish_reason: 'stop' }], usage }))
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`

  return withHost({ plugins: [llm], options: { llm: { baseUrl, model: 'echo' } } }, async (host) => {
    const run = async (source: string): Promise<void> => {
      const { status, outputs } = await host.run(source)
      if (status !== 'ok') throw new Error(JSON.stringify(outputs))
    }
    await run('host.llm("start the kernel, and load the provider")')
    const times: number[] = []
    for (let round = 0; round < rounds; round++) times.push(await milliseconds(() => run(code)))
    return [
      {
        work: `${prompts} prompts from a cell, to a server that takes ${answerMs} ms`,
        beside: `the ideal at ${atOnce} at once`,
        measured: median(times),
        baseline: (prompts / atOnce) * answerMs,
        unit: 'ms',
        atMost: 1.3,
      },
    ]
  })
}

export default benchmark
