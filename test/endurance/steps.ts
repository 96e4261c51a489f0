import assert from 'node:assert/strict'
import { HostError } from 'labhost'
import type { Cell } from 'labhost/plugins/kernel/contract'
import type { Ledger } from './ledger.ts'
import type { Victim } from './server.ts'

export type Call = <Result = Record<string, unknown>>(method: string, input?: object) => Promise<Result>

/** Throws unless the host still has something that it acknowledged. */
export type Receipt = (call: Call) => Promise<void>

export interface Turn {
  call: Call
  /** A word that no other step has. */
  word: string
  keep(receipt: Receipt): void
  count(what: keyof Ledger['counts'], times?: number): void
  archive: string
}

export interface Step {
  name: string
  /** How often it is chosen, beside the others. */
  weight: number
  /** Whose death may make it fail. That of the host always may. */
  needs: Victim
  take(turn: Turn): Promise<unknown>
}

/** A cell that its kernel's death, or its host's, cut short. */
export class CellCutShort extends Error {}

const callsInCell = 20

function step(name: string, weight: number, take: Step['take'], needs: Victim = 'host'): Step {
  return { name, weight, needs, take }
}

function printed({ outputs }: Cell): string {
  return outputs.map((output) => (output.output_type === 'stream' ? output.text : '')).join('')
}

/** However the cell ended, the host has to go on saying so. */
async function runCell({ call, keep }: Turn, code: string, more: object = {}, status = 'ok'): Promise<string> {
  const cell = await call<Cell>('kernel.execute', { code, ...more })
  keep(async (later) => {
    const stored = await later<Cell>('kernel.result', { cell_id: cell.cell_id })
    assert.deepEqual([stored.status, printed(stored)], [cell.status, printed(cell)])
  })
  if (['kernel_restarted', 'lost'].includes(cell.status)) throw new CellCutShort(JSON.stringify(cell.notices))
  assert.equal(cell.status, status, JSON.stringify(cell))
  return printed(cell)
}

function planReceipt(plan_id: unknown, title: string): Receipt {
  return async (call) => assert.equal((await call('plan_read', { plan_id })).title, title)
}

export const cell = step(
  'a cell',
  60,
  async (turn) => assert.equal(await runCell(turn, `print("${turn.word}")`), `${turn.word}\n`),
  'kernel',
)

export const mcpCall = step(
  'an MCP call',
  120,
  async ({ call, word }) =>
    assert.equal((await call('mcp.call', { server: 'echo', tool: 'echo', args: { text: word } })).text, word),
  'mcp',
)

/** Each takes long, and so is seldom drawn. Some workers begin every round with them. */
export const rareSteps = [
  step(
    'a cell in R',
    1,
    async (turn) => {
      const code = `cat(host$plan_create("${turn.word}", "one")$plan_id)`
      turn.keep(planReceipt(await runCell(turn, code, { language: 'r' }), turn.word))
      turn.count('cells in R')
    },
    'kernel',
  ),

  step(
    'a restore',
    1,
    async (turn) => {
      await runCell(turn, `kept = "${turn.word}" * 2`)
      await turn.call('kernel.restart')
      const { restored, lost } = await turn.call<{ restored: string[]; lost: unknown }>('kernel.restore', {
        names: ['kept'],
      })
      assert.deepEqual(restored, ['kept'], JSON.stringify(lost))
      // A kernel that is killed between two cells takes the variable with it.
      const found = await runCell(turn, 'print(globals().get("kept", ""), end="")')
      if (!found) throw new CellCutShort('The restored variable is gone.')
      assert.equal(found, turn.word.repeat(2))
      turn.count('restores')
    },
    'kernel',
  ),

  step(
    'a download',
    10,
    async (turn) => {
      const code = `import urllib.request\nprint(urllib.request.urlopen("${turn.archive}/archive/${turn.word}").read().decode(), end="")`
      assert.equal(await runCell(turn, code), turn.word.repeat(1000))
      turn.count('downloads through the proxy')
    },
    'kernel',
  ),
]

const steps: Step[] = [
  ...rareSteps,
  cell,
  mcpCall,
  step('a read', 350, ({ call }) => call('todo_read')),
  step('a write to memory', 100, ({ call, word }) => call('todo_write', { todos: [{ content: word }] })),
  step('a look at the kernel', 30, ({ call }) => call('kernel.status')),
  step('a search of the methods', 20, ({ call }) => call('search_capabilities', { query: 'save a figure' })),
  step('a list of the databases', 5, ({ call }) => call('science.list_databases')),
  step('a query', 1, ({ call }) => call('query', { sql: 'SELECT count(*) FROM my_artifacts' })),
  step('a checkpoint', 1, async ({ call, keep }) => {
    const { checkpoint_id } = (await call<{ checkpoint: Record<string, string> }>('session_create_checkpoint'))
      .checkpoint
    keep(async (later) => void (await later('session_revert_preview', { checkpoint_id })))
  }),

  step('a mistake', 30, async ({ call, word }) => {
    const error = await call('read_file', { [word]: 1 }).then(
      () => new Error('An unknown argument was accepted.'),
      (refusal) => refusal,
    )
    if (!(error instanceof HostError && error.code === 'invalid_input')) throw error
  }),

  step('a plan', 60, async ({ call, word, keep }) => {
    keep(planReceipt((await call('plan_create', { title: word, steps: ['one'] })).plan_id, word))
  }),

  step('a file', 25, async ({ call, word, keep }) => {
    const path = `notes/${word}.txt`
    await call('write_file', { path, content: word })
    keep(async (later) => assert.match(String((await later('read_file', { path })).content), new RegExp(word)))
  }),

  step('an artifact', 15, async ({ call, word, keep }) => {
    const content = word.repeat(500)
    await call('write_file', { path: 'result.txt', content })
    const { version_id } = await call('save_artifact', { path: 'result.txt' })
    keep(async (later) => assert.equal(atob(String((await later('artifact_read', { version_id })).base64)), content))
  }),

  step(
    'a cell that calls the host',
    25,
    async (turn) => {
      const code = `for _ in range(${callsInCell - 1}): host.todo_read()
print(host.plan_create("${turn.word}", ["one"])["plan_id"], end="")`
      turn.keep(planReceipt(await runCell(turn, code), turn.word))
      turn.count('calls from cells', callsInCell)
    },
    'kernel',
  ),

  step(
    'a cell that nobody waits for',
    8,
    async ({ call, word, keep }) => {
      const code = `import time; time.sleep(0.05); print("${word}")`
      const { cell_id } = await call<Cell>('kernel.execute', { code, wait: 0 })
      keep(async (later) => {
        const ended = await later<Cell>('kernel.result', { cell_id })
        if (ended.status === 'ok') assert.equal(printed(ended), `${word}\n`)
        else assert.notDeepEqual(ended.notices, [], 'A cell that did not finish must say why.')
      })
    },
    'kernel',
  ),

  step(
    'a cell that prints much',
    3,
    async (turn) => assert.equal(await runCell(turn, 'for _ in range(2000): print("line")'), 'line\n'.repeat(2000)),
    'kernel',
  ),
  step('a cell that raises', 8, (turn) => runCell(turn, '1 / 0', {}, 'error'), 'kernel'),
  step(
    'a cell that times out',
    2,
    (turn) => runCell(turn, 'import time; time.sleep(600)', { timeout: 0.2 }, 'timeout'),
    'kernel',
  ),
  step(
    'a cell that leaves a child running',
    2,
    (turn) => {
      const start = 'subprocess.Popen(["sh", "-c", "sleep 9999; :", os.getcwd()], start_new_session=True)'
      return runCell(turn, `import os, subprocess\nif "child" not in globals(): child = ${start}`)
    },
    'kernel',
  ),
]

/** Each step as many times as its weight. */
export const deck = steps.flatMap((each) => Array.from({ length: each.weight }, () => each))
