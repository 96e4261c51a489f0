import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { promisify } from 'node:util'
import { alternate, type Benchmark, type Comparison, python, withHost } from './benchmark.ts'

const mebibytes = 256

/** In a process of its own, as a real server would not share the host's thread. */
const server = `
const chunk = Buffer.alloc(2 ** 20, 'ACGT')
const server = require('node:http').createServer((_, response) => {
  response.setHeader('content-length', ${mebibytes} * chunk.length)
  require('node:stream').Readable.from(Array(${mebibytes}).fill(chunk)).pipe(response)
})
server.listen(0, '127.0.0.1', () => console.log(server.address().port))`

/** Each is a Python statement that downloads `url` to `path`. */
const programs = {
  urlretrieve: 'urllib.request.urlretrieve(url, path)',
  'curl -o': 'subprocess.run(["curl", "-s", "--noproxy", "", "-o", path, url], check=True)',
  'curl -o, in a tunnel': 'subprocess.run(["curl", "-sp", "--noproxy", "", "-o", path, url], check=True)',
}

const timed = (statement: string, url: string): string => `
import os, subprocess, tempfile, time, urllib.request
with tempfile.TemporaryDirectory() as folder:
    url, path, began = "${url}", folder + "/file", time.perf_counter()
    ${statement}
    print((time.perf_counter() - began) * 1000)
    assert os.path.getsize(path) == ${mebibytes} << 20`

const benchmark: Benchmark = async () => {
  const serving = spawn(process.execPath, ['-e', server], { stdio: ['ignore', 'pipe', 'inherit'] })
  const url = `http://127.0.0.1:${Number(await once(serving.stdout, 'data'))}/`
  return withHost({ sandbox: 'required', egress: { origins: [url] } }, async (host) => {
    async function inCell(code: string): Promise<number> {
      const { status, outputs } = await host.run(code)
      if (status !== 'ok' || outputs[0]?.output_type !== 'stream') throw new Error(JSON.stringify(outputs))
      return Number(outputs[0].text)
    }
    const directly = async (code: string): Promise<number> =>
      Number((await promisify(execFile)(python, ['-c', code], { env: { PATH: process.env.PATH } })).stdout)

    const rows: Comparison[] = []
    for (const [name, statement] of Object.entries(programs)) {
      const code = timed(statement, url)
      const sides = await alternate(
        9,
        () => inCell(code),
        () => directly(code),
      )
      // At 0.7 times the speed, it takes this many times as long.
      rows.push({
        work: `A cell downloads ${mebibytes} MiB with ${name}`,
        beside: 'directly',
        ...sides,
        unit: 'ms',
        atMost: 1.42,
      })
    }
    return rows
  }).finally(() => serving.kill())
}

export default benchmark
