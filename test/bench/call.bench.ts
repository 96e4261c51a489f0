import { fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import type { TestHost, TestHostOptions } from 'labhost/testing'
import { alternate, type Benchmark, type Comparison, withHost } from './benchmark.ts'

const rounds = 15
const callsPerRound = 2000

const setUp = `
import json, socket, statistics, time
echo = socket.socket(socket.AF_UNIX)
echo.connect("echo.sock")
replies = echo.makefile("rb")

def bare():
    echo.sendall((json.dumps({"id": 1, "method": "todo_read", "input": {}}) + "\\n").encode())
    return json.loads(replies.readline())

def median_ms(work):
    times = []
    for _ in range(${callsPerRound}):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    print(statistics.median(times) * 1000)
`

interface Timers {
  host: TestHost
  call(): Promise<number>
  echo(): Promise<number>
}

/** The call and the echo run in the same kernel, and each is answered by a Node process of its own. */
function withTimers(options: TestHostOptions, work: (timers: Timers) => Promise<Comparison>): Promise<Comparison> {
  return withHost({ ...options, env: { LABHOST_SANDBOX: 'required' } }, async (host) => {
    const echo = fork(new URL('echo.ts', import.meta.url), [join(host.workspace, 'echo.sock')])
    await once(echo, 'message')
    const run = async (code: string): Promise<number> => {
      const { status, outputs } = await host.run(code)
      if (status !== 'ok') throw new Error(JSON.stringify(outputs))
      return Number(outputs.find((output) => output.output_type === 'stream')?.text)
    }

    await run(setUp)
    const row = await work({ host, call: () => run('median_ms(host.todo_read)'), echo: () => run('median_ms(bare)') })
    echo.disconnect()
    const audited = [...host.audit({ method: 'todo_read', status: 'ok' })].length
    if (audited !== rounds * callsPerRound) throw new Error(`Only ${audited} calls were audited.`)
    return row
  })
}

/** Copies of a real row, spread over 1,000 sessions. */
function fillAudit({ settings }: TestHost, count: number): void {
  const store = new Sqlite(join(settings.dataDir, 'labhost.db'))
  const { changes } = store
    .prepare(
      `WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
       INSERT INTO audit (at, method, caller, surface, session_id, frame_id, action_id, effect, resources, args,
                          status, duration_ms, result_shape, result_sha256)
       SELECT at, method, caller, surface, 'ses_' || (n % 1000), frame_id, 'cell_' || hex(randomblob(8)), effect,
              resources, args, status, duration_ms, result_shape, result_sha256
       FROM numbers, (SELECT * FROM audit LIMIT 1)`,
    )
    .run(count)
  store.pragma('wal_checkpoint(TRUNCATE)')
  store.close()
  if (changes !== count) throw new Error(`Only ${changes} audit rows were stored.`)
}

const besideEcho = (work: string, options: TestHostOptions, atMost?: number): Promise<Comparison> =>
  withTimers(options, async ({ call, echo }) => {
    const sides = await alternate(rounds, call, echo)
    return { work, beside: 'a bare JSON echo over a Unix socket', ...sides, unit: 'ms', atMost }
  })

const withFullAudit = (): Promise<Comparison> =>
  withTimers({}, (empty) =>
    withTimers({}, async (full) => {
      fillAudit(full.host, 1_000_000)
      const sides = await alternate(rounds, full.call, empty.call)
      return { work: 'A call with 1,000,000 audit rows', beside: 'an empty store', ...sides, unit: 'ms', atMost: 1.2 }
    }),
  )

const benchmark: Benchmark = async () => [
  await besideEcho('An audited call in a cell', {}, 2),
  await besideEcho('The same, with full durability', { durability: 'full' }),
  await withFullAudit(),
]

export default benchmark
