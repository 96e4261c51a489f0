import { describe, expect, test } from 'vitest'
import { errorOf, evaluate, eventually, printed, sharedHost } from '../../test/support/host.ts'
import { probePlugin } from '../../test/support/probe-plugin.ts'

describe('host.* in a cell', () => {
  const { plugin, calls } = probePlugin()
  const host = sharedHost({ plugins: [plugin] })
  const failureOf = async (code: string) => errorOf(await host.run(code))?.evalue

  test('arguments go by position or by name, and a top-level None is left out', async () => {
    expect(await evaluate(host, 'host.probe.echo(1, other={"a": None})')).toEqual({ value: 1, other: { a: null } })
    expect(await evaluate(host, 'host.probe.echo(None, 2)')).toEqual({ other: 2 })
  })

  test.each([
    ['np.int64(3)', 3],
    ['np.float32(0.5)', 0.5],
    ['np.bool_(True)', true],
    ['np.arange(3)', [0, 1, 2]],
    ['Path("a/b")', 'a/b'],
    ['2**53 - 1', 2 ** 53 - 1],
    ['"🧬\\u2028\\n"', '🧬\u2028\n'],
  ])('%s arrives intact', async (value, expected) => {
    const code = `import numpy as np\nfrom pathlib import Path\nhost.probe.echo(${value})["value"]`
    expect(await evaluate(host, code)).toEqual(expected)
  })

  test.each([
    ['float("nan")', 'value'],
    ['{"a": [1, float("inf")]}', "value['a'][1]"],
    ['2**70', 'value'],
    ['"\\ud800"', 'value'],
    ['{1: 2}', 'value'],
    ['object()', 'value'],
  ])('%s is refused by name', async (value, name) => {
    expect(await failureOf(`host.probe.echo(${value})`)).toContain(`argument "${name}"`)
  })

  test.each(['"\\ud800"', '1'])('the name %s is refused, as it is in a nested value', async (name) => {
    expect(await failureOf(`host.call("probe.echo", {${name}: 1})`)).toMatch(/lone surrogate|keys must be strings/)
  })

  test('a failure is a RuntimeError with a code, and its traceback ends in the cell', async () => {
    const code =
      'try: host.probe.echo(valeu=1)\nexcept RuntimeError as error: caught = error\n[type(caught).__name__, caught.code]'
    expect(await evaluate(host, code)).toEqual(['HostError', 'invalid_input'])
    const { evalue, traceback } = errorOf(await host.run('host.probe.echo(valeu=1)'))
    expect(evalue).toContain('Unknown argument "valeu". Did you mean "value"?')
    expect(traceback.join('')).not.toContain('labhost_kernel')
  })

  test('a misspelt method suggests the right one', async () => {
    expect(await failureOf('host.probe.ecoh()')).toContain('Did you mean host.probe.echo?')
  })

  test('it is importable, and has signatures, help and completion', async () => {
    const code = 'import host as imported, inspect\n[imported is host, str(inspect.signature(host.kernel.output))]'
    expect(await evaluate(host, code)).toEqual([true, '(cell_id: str, offset: int = 0, limit: int = 100000) -> dict'])
    expect(printed(await host.run('help(host.probe.echo)'))).toContain('The probe.echo probe.')
    const complete = 'get_ipython().kernel.do_complete("host.probe.ec", 13)["matches"]'
    expect(await evaluate(host, complete)).toEqual([expect.stringMatching(/echo$/)])
  })

  test('threads each get their own answers', async () => {
    const code = `from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(16).map(lambda n: host.probe.echo(n)["value"], range(400)))`
    expect(await evaluate(host, code)).toEqual(Array.from({ length: 400 }, (_, index) => index))
  })

  test('an interrupt cancels the call, and the next call gets its own answer', async () => {
    const { cell_id } = await host.run('host.probe.hang()', { wait: 0 })
    await eventually(() => expect(calls).toContain('hang'))
    await host.call('kernel.interrupt')
    expect(await host.call('kernel.result', { cell_id })).toMatchObject({ status: 'interrupted' })
    await eventually(() => expect(calls).toContain('aborted'))
    expect(await evaluate(host, 'host.probe.echo("after")')).toEqual({ value: 'after' })
  })

  test.each(['execute("1")', 'restart()'])('a cell that calls kernel.%s on its own kernel is told so', async (call) => {
    expect(await failureOf(`host.kernel.${call}`)).toContain('[conflict]')
  })

  test('a call with a wrong token is refused', async () => {
    const code = `import gc, labhost_kernel.bridge as module
gc.unfreeze()
real = next(item for item in gc.get_objects() if type(item) is module.Bridge)
module.Bridge(real._path, "0" * 64, 1000, 8, real._answer, real._around).call("probe.echo", {})`
    expect(await failureOf(code)).toContain('[unauthorized]')
  })

  test('variables and AnnData are described from outside and from within a cell', async () => {
    await host.run(
      '%reset -f\nimport anndata, numpy as np\nadata = anndata.AnnData(np.zeros((3, 2)), obs={"n": [1, 2, 3]})\nlabel = "x"',
    )
    const state = await host.call('adata_state')
    expect(state).toMatchObject({
      n_obs: 3,
      n_vars: 2,
      X: { dtype: 'float64', shape: [3, 2] },
      obs: { columns: { n: 'int64' } },
    })
    expect(await evaluate(host, 'host.adata_state()')).toEqual(state)
    expect(await host.call('kernel.vars')).toMatchObject({
      variables: [
        { name: 'adata', shape: [3, 2] },
        { name: 'label', preview: "'x'" },
      ],
    })
    await expect(host.call('adata_state', { name: 'label' })).rejects.toMatchObject({ code: 'invalid_input' })
    await expect(host.call('adata_state', { name: '1/0' })).rejects.toMatchObject({ code: 'not_found' })
  })
})
