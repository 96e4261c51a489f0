import { hash } from 'node:crypto'
import { copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { esmWrapper } from 'labhost/plugins/protein/contract'
import { describe, expect, test } from 'vitest'
import { evaluate, eventually, tempFolder } from '../support/host.ts'
import { remoteHost, remoteUser } from '../support/remote.ts'
import { sharedSshd } from '../support/sshd.ts'
import { runTorch, saveTinyEsmFold, smallEsm2, torchPython } from '../support/torch.ts'
import { foldedOutput, scoredOutput } from '../support/wrapper-output.ts'

const sshd = sharedSshd()
const options = { sshConfig: sshd.config, targets: { box: { pollSeconds: 0.2 } } }
const inHome = (name: string) => join(sshd.home, name)

/** A host with a stand-in for a wrapper, which notes its arguments, runs `first`, and prints `output`. */
async function hostWith(capability: string, output: string, first = '') {
  const script = `-my "${capability}" wrapper's`
  writeFileSync(inHome('output'), output)
  writeFileSync(inHome(script), `#!/bin/sh\nprintf '%s\\n' "$@" >~/arguments\n${first}\ncat ~/output`, { mode: 0o755 })
  const host = await remoteHost(options)
  await host.call('register_remote_capability', { alias: 'box', capability, script, engine: 'stand-in' })
  return host
}

test('only a probe that passes registers a capability', async () => {
  const host = await remoteHost(options)
  const register = (more: object) =>
    host.call('register_remote_capability', { alias: 'box', capability: 'fold', ...more })
  await expect(register({ script: '~/absent.py' })).rejects.toThrow(/test -e.*absent.py.*status 1/)
  await expect(register({ invoke: 'x', verify_command: 'which no-such-folder' })).rejects.toThrow('which')
  expect(await host.call('remote_gpu_status')).toMatchObject({ missing_core_capabilities: ['fold', 'score_mutations'] })
  await expect(host.call('fold', { sequence: 'MK' })).rejects.toThrow('No fold wrapper is registered')

  expect(await register({ invoke: 'env', probe: { kind: 'executable_exists', binary: 'env' } })).toEqual({
    ok: true,
    alias: 'box',
    capability: 'fold',
    status: 'verified',
  })
  expect(await host.call('remote_gpu_status')).toMatchObject({
    configured: true,
    default_host: 'box',
    hosts: [{ alias: 'box', capabilities: { fold: { invoke: 'env' } } }],
    missing_core_capabilities: ['score_mutations'],
  })
})

test('a fold takes a pasted sequence and any name, and what the cell saves has its provenance', async () => {
  const host = await hostWith('fold', `Loading…\n${foldedOutput()}`)
  const [folded, lineage] = await evaluate(
    host,
    String.raw`folded = host.fold(">sp|P1 one\r\nmkt ay\r\niak\n", name="-it's $(id)", cycle=2)
open("model.pdb", "w").write(folded["pdb"])
[folded, host.lineage[host.save_artifact("model.pdb")["version_id"]]]`,
  )
  expect(folded).toMatchObject({ ok: true, length: 8, host: 'box', mean_plddt: 50, ptm: null, engine: 'stand-in' })
  expect(readFileSync(inHome('arguments'), 'utf8').split('\n')).toEqual([
    ...['--seq', 'MKTAYIAK', "--name=-it's $(id)", '--gpu', '0', '--cycle', '2', '--step', '40'],
    ...['--out', `${folded.remote_dir}/work`, ''],
  ])
  expect(JSON.stringify(lineage)).toContain(folded.remote_dir)
})

test.each([
  [scoredOutput(), 'echo CUDA out of memory >&2; exit 1', /status 1.*CUDA out of memory/s],
  [scoredOutput().slice(0, -20), 'echo disk full >&2', /cut off before ===MUT_DONE===.*disk full/s],
])('a wrapper that fails or is cut off is an error with its log: %#', async (output, first, message) => {
  const host = await hostWith('score_mutations', output, first)
  for (const _ of [1, 2]) await expect(host.call('score_mutations', { sequence: 'MK' })).rejects.toThrow(message)
  expect(await host.call('jobs.list')).toHaveLength(2)
})

test('a call that is interrupted and repeated picks up the job that it started', async () => {
  rmSync(inHome('arguments'), { force: true })
  const host = await hostWith('score_mutations', scoredOutput(), 'until [ -e ~/go ]; do sleep 0.05; done')
  const input = { sequence: 'MKT', positions: '3, 1' }
  const interrupt = new AbortController()
  const first = host.call('score_mutations', input, { signal: interrupt.signal })
  await eventually(() => expect(existsSync(inHome('arguments'))).toBe(true))
  interrupt.abort()
  await expect(first).rejects.toThrow()
  writeFileSync(inHome('go'), '')
  expect(await host.call('score_mutations', input)).toMatchObject({ mean_score: -1.5, provenance: { device: 'none' } })
  expect(readFileSync(inHome('arguments'), 'utf8')).toContain('--positions\n1,3\n')
  expect(await host.call('jobs.list')).toHaveLength(1)
})

describe.runIf(torchPython)('with torch', () => {
  const sequence = 'MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG'

  async function runCell(capability: string, operation: string, model: string, code: string) {
    copyFileSync(esmWrapper, inHome('labhost_esm.py'))
    const invoke = `OMP_NUM_THREADS=1 '${torchPython}' {script} ${operation} --model '${model}'`
    const user = remoteUser(options, {
      'cell.py': `import json
host.register_remote_capability("box", "${capability}", script="~/labhost_esm.py", invoke="${invoke}")
print(json.dumps(${code}))`,
    })
    return user.labhost(['run', 'cell.py'])
  }

  test('scores from real ESM-2 weights agree with a direct computation', async () => {
    const model = smallEsm2()
    const scored = (await runCell('score_mutations', 'score', model, `host.score_mutations("${sequence}")`)).json()
    // One unbatched pass for each position, masked in the text, where the wrapper masks tokens in batches.
    const direct = runTorch(
      `import json, sys
from transformers import pipeline
fill, sequence = pipeline("fill-mask", sys.argv[1], top_k=33, device="cpu"), sys.argv[2]
masked = [sequence[:at] + "<mask>" + sequence[at + 1 :] for at in range(len(sequence))]
print(json.dumps([{guess["token_str"]: guess["score"] for guess in fill(text)} for text in masked]))`,
      model,
      sequence,
    )
    const chances = JSON.parse(direct)
    const rows = scored.scores_csv.trim().split('\n').slice(1)
    const errors = rows.map((row) => {
      const [, position, wild, mutant, score] = row.split(',')
      return Math.abs(score - Math.log(chances[position - 1][mutant] / chances[position - 1][wild]))
    })
    expect(rows).toHaveLength(76 * 19)
    expect(Math.max(...errors)).toBeLessThan(1e-4)
    expect(scored.provenance).toMatchObject({
      checkpoint_sha256: hash('sha256', readFileSync(join(model, 'model.safetensors'))),
      device: expect.stringMatching(/^(cpu|cuda)/),
      versions: { torch: expect.any(String), transformers: expect.any(String) },
    })
  })

  test('the folding wrapper runs on a tiny random ESMFold', async () => {
    const model = tempFolder()
    saveTinyEsmFold(model)
    const folded = (await runCell('fold', 'fold', model, 'host.fold("MKTAYW", cycle=1)')).json()
    const carbons = folded.pdb.split('\n').filter((line) => line.slice(12, 16) === ' CA ')
    expect(carbons.map((line) => line.slice(17, 20))).toEqual(['MET', 'LYS', 'THR', 'ALA', 'TYR', 'TRP'])
    expect(carbons.map((line) => Number(line.slice(60, 66)))).toEqual(folded.confidence.plddt)
    expect(folded).toMatchObject({ residues_modeled: 6, engine: 'esmfold', msa: false })
    expect(folded.mean_plddt).toBeGreaterThan(1)
  })

  test('a checkpoint that lacks the scoring head is refused, not filled in at random', async () => {
    const model = tempFolder()
    runTorch(
      `import sys
from transformers import AutoTokenizer, EsmModel
for kind in AutoTokenizer, EsmModel: kind.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[2])`,
      smallEsm2(),
      model,
    )
    const { status, stdout, stderr } = await runCell('score_mutations', 'score', model, 'host.score_mutations("MK")')
    expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('is not an EsmForMaskedLM')])
  })
})
