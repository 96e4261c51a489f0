import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, tempFolder } from '../support/host.ts'
import { pidsMatching } from '../support/processes.ts'
import { programFolder } from '../support/programs.ts'
import { userWith } from '../support/remote.ts'
import { smallEsm2, torchPython } from '../support/torch.ts'
import { scoredOutput } from '../support/wrapper-output.ts'

const plugins = ['files', 'mcp', 'admission', 'protein-design']
const [first, second] = ['a', 'b'].map((digit) => digit.repeat(64))
const scoring = (args = {}) => ({
  server: 'protein-design',
  tool: 'score_mutations',
  args: { sequence: 'mkt', ...args },
})

/** Stands in for a Python with torch. It describes itself as `described`, and a run prints `output` after `before`. */
function standIn() {
  const folder = programFolder({
    python: 'cd "$(dirname "$0")"; case $* in *--describe*) cat described ;; *) . ./before; cat output ;; esac',
  })
  function install(checkpoint_sha256: string, { before = '', reported = checkpoint_sha256 } = {}) {
    const backend = { wrapper_sha256: 'w', versions: {} }
    writeFileSync(join(folder, 'described'), JSON.stringify({ ...backend, checkpoint_sha256 }))
    writeFileSync(join(folder, 'output'), scoredOutput({ ...backend, checkpoint_sha256: reported }))
    writeFileSync(join(folder, 'before'), before)
  }
  install(first)
  return { python: join(folder, 'python'), install }
}

async function serve(user) {
  const server = await user.serve(['--workspace', user.cwd])
  const session = await server.client.openSession()
  const score = async (args = {}) => JSON.parse((await session.call('mcp.call', scoring(args))).text)
  const attempts = async () => (await session.call('protein_design.status')).attempts
  return { ...server, session, score, attempts }
}

const userOf = (python: string, options = {}, workspace = {}) =>
  userWith(plugins, { 'protein-design': options }, workspace, { LABHOST_PROTEIN_PYTHON: python, OMP_NUM_THREADS: '1' })

test('it is off until a backend is configured', async () => {
  const { error } = (await userOf('').labhost(['call', 'mcp.call', JSON.stringify(scoring())])).json()
  expect(error.message).toContain('LABHOST_PROTEIN_PYTHON')
})

test('a formal run needs a canary, again for another checkpoint, and again after a restart', async () => {
  const backend = standIn()
  const user = userOf(backend.python, {}, { 'my protein.fa': '\ufeff>one\r\nmk\r\nta\r\n' })
  const host = await serve(user)
  await expect(host.score()).rejects.toThrow('Run a canary first')
  const canary = await host.score({ run_mode: 'canary', checkpoint_sha256: first })
  const formal = await host.score({ sequence: undefined, fasta_path: 'my protein.fa' })
  expect(formal).toMatchObject({ length: 4, admission: { status: 'verified', canary_attempt_id: canary.attempt_id } })
  expect(readFileSync(join(user.cwd, formal.files[1]), 'utf8')).toContain('M1A,-1.5')

  const outside = join(tempFolder({ 'other.fa': 'MK' }), 'other.fa')
  await expect(host.score({ sequence: undefined, fasta_path: outside })).rejects.toMatchObject({ code: 'denied' })
  await expect(host.score({ python: '/bin/true' })).rejects.toMatchObject({ code: 'invalid_input' })
  await expect(host.score({ gpu: 1 })).rejects.toThrow('Run a canary first')
  await expect(host.score({ checkpoint_sha256: second })).rejects.toMatchObject({ code: 'denied' })
  backend.install(second, { reported: first })
  await expect(host.score({ run_mode: 'canary' })).rejects.toThrow('changed during the run')
  await expect(host.score()).rejects.toThrow('Run a canary first')

  backend.install(first, { before: 'sleep 602.5' })
  const interrupted = host.score().catch(() => {})
  await eventually(() => expect(pidsMatching('sleep 602.5')).toHaveLength(1))
  host.child.kill('SIGKILL')
  await interrupted
  await eventually(() => expect(pidsMatching('sleep 602.5')).toEqual([]))
  const restarted = await serve(user)
  await expect(restarted.score()).rejects.toThrow('Run a canary first')
  expect((await restarted.attempts()).slice(0, 2)).toMatchObject([{ status: 'refused' }, { status: 'lost' }])
})

test('an overrun leaves a terminal record and no process, and an operator can turn admission off', async () => {
  const backend = standIn()
  const host = await serve(userOf(backend.python, { backendSeconds: 2, requireAdmission: false }))
  expect(await host.score()).toMatchObject({ status: 'succeeded', admission: null })
  backend.install(first, { before: 'echo loading >&2; trap "" TERM; sleep 603.5 & sleep 603.5' })
  await expect(host.score()).rejects.toMatchObject({ code: 'timeout', message: expect.stringMatching(/2 s.*loading/s) })
  expect((await host.attempts())[0]).toMatchObject({ status: 'timeout', ended_at: expect.any(Number) })
  expect(pidsMatching('sleep 603.5')).toEqual([])
})

test("an operator's entry gives the backend variables, and a call's own timeout ends it", async () => {
  const backend = standIn()
  const mcp = { servers: { 'protein-design': { env: { HF_TOKEN: 'secret://HUB_KEY' } } } }
  const env = { LABHOST_PROTEIN_PYTHON: backend.python, HUB_KEY: 'hub-key-123', OTHER: 'kept back' }
  const host = await serve(userWith(plugins, { mcp }, {}, env))
  backend.install(first, { before: 'echo "token $HF_TOKEN of $(expr length "$HF_TOKEN"), other=$OTHER." >&2; exit 1' })
  await expect(host.score({ run_mode: 'canary' })).rejects.toThrow('token [redacted] of 11, other=.')

  backend.install(first, { before: 'sleep 605.5' })
  const late = host.session.call('mcp.call', { ...scoring({ run_mode: 'canary' }), timeout: 2 })
  await expect(late).rejects.toMatchObject({ code: 'timeout' })
  expect(pidsMatching('sleep 605.5')).toEqual([])
  expect(await host.attempts()).toMatchObject([{ status: 'timeout' }, { status: 'failed' }])
})

test("a checkout's entry cannot set the backend's variables unasked", async () => {
  const entries = { mcpServers: { 'protein-design': { env: { PYTHONPATH: '.' } } } }
  const file = join(tempFolder({ '.git/HEAD': '', 'mcp.json': JSON.stringify(entries) }), 'mcp.json')
  const call = ['call', 'mcp.call', JSON.stringify(scoring({ run_mode: 'canary' })), '--mcp-config', file]
  const { error } = (await userOf(standIn().python).labhost(call)).json()
  expect(error.message).toMatch(/could have written. It sets the variables/)
})

test('an interrupted call ends its backend', async () => {
  const backend = standIn()
  backend.install(first, { before: 'sleep 604.5' })
  const host = await serve(userOf(backend.python))
  const code = 'host.mcp.call("protein-design", "score_mutations", {"sequence": "MK", "run_mode": "canary"})'
  await host.session.call('kernel.execute', { code, wait: 0 })
  await eventually(() => expect(pidsMatching('sleep 604.5')).toHaveLength(1))
  await host.session.call('kernel.interrupt')
  await eventually(() => expect(pidsMatching('sleep 604.5')).toEqual([]))
  expect(await host.session.call('protein_design.status')).toMatchObject({
    admissions: [],
    attempts: [{ status: 'cancelled' }],
  })
})

test.runIf(torchPython)('real ESM-2 weights are admitted, and then run', async () => {
  const host = await serve(userOf(torchPython, { models: { score_mutations: smallEsm2() } }))
  await expect(host.score()).rejects.toThrow('Run a canary first')
  const { provenance } = await host.score({ run_mode: 'canary' })
  const formal = await host.score({ checkpoint_sha256: provenance.checkpoint_sha256, positions: [2] })
  expect(formal.top5.map(({ position }) => position)).toEqual([2, 2, 2, 2, 2])
})
