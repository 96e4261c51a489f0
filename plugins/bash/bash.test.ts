import { defineMethod, definePlugin, z } from 'labhost'
import { expect, test } from 'vitest'
import { errorOf, evaluate, eventually, sharedHost, testHost } from '../../test/support/host.ts'
import { pidsMatching } from '../../test/support/processes.ts'
import { bashEvidence, type Receipt } from './contract.ts'
import bash from './index.ts'

const inspector = definePlugin({
  id: 'inspector',
  apiVersion: 1,
  needs: { evidence: bashEvidence },
  methods: {
    receipts: defineMethod({
      name: 'receipts',
      summary: 'Learn a secret, then list receipts.',
      input: z.strictObject({ cell: z.string(), command: z.string(), secret: z.string() }),
      output: z.unknown(),
      policy: { effect: 'read', default: 'allow' },
    }),
  },
  activate: ({ needs, secrets }) => ({
    receipts({ cell, command, secret }, { session }) {
      secrets.learn(session, secret)
      return needs.evidence.receipts(session, cell, command)
    },
  }),
})

const host = sharedHost({
  plugins: [bash, inspector],
  attended: true,
  options: { bash: { tokenSeconds: 60 } },
  rules: [
    { method: 'bash', decision: 'allow' },
    { method: 'bash', target: 'echo asked', decision: 'ask' },
  ],
})

test('a command that fails leaves a notice, even if the cell never looks at the result', async () => {
  const { notices } = await host.run('host.bash("true"); host.bash("exit 3");')
  expect(notices).toContainEqual({ kind: 'command_failed', message: 'A shell command exited with status 3: exit 3' })
  expect(notices.filter(({ kind }) => kind === 'command_failed')).toHaveLength(1)
})

test('a command that fails returns its output, its exit code and what it changed', async () => {
  const result = await evaluate(
    host,
    `host.bash("touch a b")\nhost.bash("echo é; echo no >&2; echo 1 > a; rm b; touch c; exit 3")`,
  )
  expect(result).toMatchObject({ exit_code: 3, stdout: 'é\n', stderr: 'no\n', audit_recorded: true })
  expect(result.workspace_diff).toEqual({ created: ['c'], modified: ['a'], deleted: ['b'], truncated: false })
})

test('long output keeps its end, and says so', async () => {
  const result = await evaluate(host, 'host.bash("yes | head -c 5000000; echo end")')
  expect(result).toMatchObject({ stdout_seen_chars: 5_000_004, stdout_retained_chars: 30_000, stdout_truncated: true })
  expect(result.stdout.endsWith('end\n')).toBe(true)
})

test('a timeout and an interrupt each kill the process group', async () => {
  const sleep = `sleep 600.${process.pid}`
  const timedOut = await host.run(`host.bash("${sleep} & ${sleep}", timeout=0.2)`)
  expect(errorOf(timedOut)?.evalue).toContain('[timeout]')
  expect((await host.run(`host.bash("${sleep} & ${sleep}")`, { timeout: 0.5 })).status).toBe('timeout')
  await eventually(() => expect(pidsMatching(sleep)).toEqual([]))
  const endings = [...host.audit({ method: 'bash.report' })].slice(-2)
  expect(endings).toMatchObject([{ detail: { status: 'timed_out' } }, { detail: { status: 'failed' } }])
})

test('of 100 concurrent redemptions one wins, and a wrong binding voids a token', async () => {
  const outcomes = await evaluate(
    host,
    `from concurrent.futures import ThreadPoolExecutor
def grant():
    given = host.call("bash", command="true", challenge="c" * 16)
    return {key: given[key] for key in ("token", "command_sha256", "workdir", "challenge")}
def redeem(binding):
    try: return bool(host.call("bash.redeem", binding))
    except HostError: return False
wrong = [[redeem({**g, key: "0" * 64}), redeem(g)] for key in ("command_sha256", "workdir", "challenge") for g in [grant()]]
with ThreadPoolExecutor(100) as pool:
    wins = sum(pool.map(redeem, [grant()] * 100))
    echoes = list(pool.map(lambda n: int(host.bash(f"echo {n}")["stdout"]), range(8)))
[wins, any(sum(wrong, [])), echoes]`,
  )
  expect(outcomes).toEqual([1, false, [0, 1, 2, 3, 4, 5, 6, 7]])
})

test('a receipt is found by cell and exact command, and is masked, even later', async () => {
  const command = 'echo API_KEY=hunter2 damson'
  const { cell_id: cell } = await host.run(`host.bash("${command}")`)
  const find = (text: string) => host.call<Receipt[]>('receipts', { cell, command: text, secret: 'damson' })
  expect(await find(command)).toMatchObject([
    { status: 'completed', exit_code: 0, stdout_preview: 'API_KEY=[redacted] [redacted]\n' },
  ])
  expect(await find(`${command} `)).toEqual([])
  expect(JSON.stringify([...host.audit({ method: 'bash*' })])).not.toContain('hunter2')
})

test('over HTTP a cell waits for the operator, and nothing runs twice', async () => {
  const { url, tokens } = await host.listen(0)
  const post = (path: string, token: string | undefined, body: object) =>
    fetch(`${url}/v1/${path}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify(body),
    })
  const code = 'count = globals().get("count", 0) + 1\nprint(host.bash("echo asked")["stdout"].strip(), count)'
  const running = post(`sessions/${host.session.id}/call/kernel.execute`, tokens.agent, { code })
  const { id } = await eventually(async () => (await host.listApprovals())[0] ?? expect.unreachable())
  expect((await post(`approvals/${id}`, tokens.agent, { decision: 'allow' })).status).toBe(403)
  expect((await post(`approvals/${id}`, tokens.operator, { decision: 'allow' })).status).toBe(200)
  expect(await (await running).json()).toMatchObject({ result: { status: 'ok', outputs: [{ text: 'asked 1\n' }] } })
})

test('with nobody to ask a command is denied, and an unused token expires', async () => {
  const alone = await testHost({
    plugins: [bash],
    options: { bash: { tokenSeconds: 0.01 } },
    rules: [{ method: 'bash', target: 'true', decision: 'allow' }],
  })
  expect(errorOf(await alone.run('host.bash("ls")'))?.evalue).toMatch(/\[denied\].*nobody is there/)
  const late = await alone.run(`g = host.call("bash", command="true", challenge="c" * 16)
__import__("time").sleep(0.05)
host.call("bash.redeem", {key: g[key] for key in ("token", "command_sha256", "workdir", "challenge")})`)
  expect(errorOf(late)?.evalue).toContain('expired')
  expect(JSON.stringify([...alone.storedEvents(alone.session.id)])).toContain('never run')
})

test('a token dies with its kernel, a report is taken once, and a failure to launch raises', async () => {
  const grant = 'host.call("bash", command="true", challenge="c" * 16)'
  const { token, command_sha256, workdir, challenge } = await evaluate(host, grant)
  await host.call('kernel.restart')
  const stale = await host.run(
    `host.call("bash.redeem", ${JSON.stringify({ token, command_sha256, workdir, challenge })})`,
  )
  expect(errorOf(stale)?.evalue).toContain('another command, folder or kernel')

  const twice = await host.run(`from unittest.mock import patch
with patch.object(host, "call", wraps=host.call) as spy: host.bash("true")
host.call(*spy.call_args.args, **spy.call_args.kwargs)`)
  expect(errorOf(twice)?.evalue).toContain('no redeemed, unreported command')

  const noShell = await host.run('import os\nwith patch.dict(os.environ, PATH="/nowhere"): host.bash("true")')
  expect(errorOf(noShell)?.evalue).toContain('could not be run')
  expect([...host.audit({ method: 'bash.report' })].at(-1)).toMatchObject({ detail: { status: 'launch_failed' } })
})
