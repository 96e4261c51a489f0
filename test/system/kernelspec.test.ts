import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { unzip } from '../support/crates.ts'
import { eventually } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { installKernelspecs, openNotebook } from '../support/notebook.ts'
import { pidsMatching } from '../support/processes.ts'

async function userWithNotebook(kernelspec?: string) {
  const user = testUser()
  await installKernelspecs(user)
  return { user, notebook: await openNotebook(user, kernelspec) }
}

test('a notebook streams, updates displays, completes, is interrupted and restarts', async () => {
  const { user, notebook } = await userWithNotebook()
  const long = notebook.start('import time\nvalue = 7\nprint("began", flush=True)\ntime.sleep(600)')
  const behind = notebook.start('print("behind")')
  await long.until('stream')
  await notebook.manage('interrupt')
  expect((await long.end()).reply).toMatchObject({ status: 'error', ename: 'KeyboardInterrupt' })
  expect(await behind.end()).toMatchObject({ reply: { status: 'aborted' }, stdout: '' })

  const { all } = await notebook.run('display("old", display_id="d").update("x" * 3_000_000)\nvalue')
  expect(all('update_display_data')[0].content.transient).toEqual({ display_id: 'd' })
  expect(all('update_display_data')[0].content.data['text/plain']).toHaveLength(3_000_002)
  expect(all('execute_result')).toMatchObject([{ content: { data: { 'text/plain': '7' } } }])
  const ask = async (type: string, code: string) =>
    (await notebook.send(type, { code, cursor_pos: code.length }).end()).reply
  expect((await ask('complete_request', 'host.science.sea')).matches.join()).toContain('search')
  expect((await ask('inspect_request', 'host.why')).data['text/plain']).toContain('Signature')
  expect((await notebook.run('!exit 3')).stderr).toMatch(/^labhost: .*3/)

  await notebook.manage('restart')
  expect((await notebook.run('value')).reply).toMatchObject({ ename: 'NameError' })
  expect((await notebook.run('host.kernel.restore(); print(value)')).stdout).toBe('7\n')
  await notebook.close()
  expect((await user.labhost(['sessions', '--json'])).json().sessions).toMatchObject([{ name: 'a.ipynb', owner: null }])
  await eventually(() => expect(pidsMatching(notebook.connectionFile)).toEqual([]))
})

test('what is typed and what a widget does are replayed, and a password is nowhere', async () => {
  const { user, notebook } = await userWithNotebook()
  const password = 'correct horse battery'
  for (const [code, typed] of [
    ['gene = input("Gene? ")', 'EGFR'],
    ['import getpass; secret = getpass.getpass(); print(secret)', password],
  ]) {
    const cell = notebook.start(code)
    expect((await cell.until('input_request')).content.password).toBe(typed === password)
    notebook.type(typed)
    expect((await cell.end()).reply.status).toBe('ok')
  }

  const { all } = await notebook.run(`import ipywidgets as widgets
slider, picture = widgets.IntSlider(), widgets.Image(value=b"\\x00\\xff")
slider.observe(lambda change: open("out.txt", "w").write(f"{gene} {change.new} {bytes(picture.value)}"), "value")
slider`)
  const opened = (model: string) => all('comm_open').find(({ content }) => content.data.state._model_name === model)
  expect(opened('ImageModel').buffers).toEqual(['AP8='])
  const update = (model: string, state: object, buffer_paths = [], buffers = []) =>
    notebook
      .send(
        'comm_msg',
        { comm_id: opened(model).content.comm_id, data: { method: 'update', state, buffer_paths } },
        buffers,
      )
      .end()
  await update('ImageModel', {}, [['value']], [btoa('new')])
  await update('IntSliderModel', { value: 8 })
  expect(readFileSync(join(user.cwd, 'out.txt'), 'utf8')).toBe("EGFR 8 b'new'")
  expect((await user.labhost(['why', 'out.txt'])).stdout).toMatch(/input\("Gene\? "\)[\s\S]*'value': 8/)

  await user.labhost(['export', 'a.ipynb', '--out', 'a.zip'])
  await notebook.close()
  const stored = readdirSync(user.dataDir, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())
  const contents = stored.map(({ parentPath, name }) => readFileSync(join(parentPath, name)))
  const crate = join(user.cwd, 'a.zip')
  expect([...contents, ...Object.values(await unzip(crate))].filter((bytes) => bytes.includes(password))).toEqual([])
  expect((await testUser().labhost(['replay', crate])).stdout).toMatch(/out.txt +identical/)
})

test("an approval is asked in the notebook, and the cell's own code cannot answer it", async () => {
  const { notebook } = await userWithNotebook()
  const answering = `import builtins, io, os, sys
builtins.input, sys.stdin = lambda *_: "y", io.StringIO("y\\n")
print(os.path.exists(${JSON.stringify(notebook.connectionFile)}) and os.path.getsize(${JSON.stringify(notebook.connectionFile)}) > 0)
try: host.call("kernel.reply", {"prompt_id": "any", "value": "y"})
except host.HostError as error: print(error.code)`
  expect((await notebook.run(answering)).stdout).toBe('False\ninvalid_input\n')
  for (const [typed, outcome] of [
    ['n', { reply: { evalue: expect.stringContaining('denied') } }],
    ['y', { stdout: '42\n\n' }],
  ] as const) {
    const cell = notebook.start('print(host.bash("echo $((6 * 7))")["stdout"])')
    expect((await cell.until('input_request')).content.prompt).toContain('echo $((6 * 7))')
    notebook.type(typed)
    expect(await cell.end()).toMatchObject(outcome)
  }
  expect((await notebook.run('host.bash("true")', { allow_stdin: false })).reply.evalue).toContain('nobody is there')
})

test("a notebook in R joins an agent's session, and keeps the kernel when the agent leaves", async () => {
  const { user, notebook } = await userWithNotebook('labhost-r')
  const agent = await mcpOverStdio(user)
  await agent.tool('open_session', { name: 'study' })
  await agent.run('cutoff <- 0.05', { session: 'study', language: 'r' })
  expect((await notebook.run('%join')).stdout).toContain('%join study')
  expect((await notebook.run('%join nothing')).reply.evalue).toContain('not_found')
  await notebook.run('%join study')

  const asking = notebook.start('cutoff <- cutoff * as.numeric(readline("Times? "))')
  await asking.until('input_request')
  notebook.type('2')
  expect((await asking.end()).stderr).toContain('Someone else (local, through mcp)')
  expect((await agent.run('cutoff', { session: 'study', language: 'r' })).text).toMatch(/R:cutoff[\s\S]*0\.1/)
  await agent.client.close()
  expect((await notebook.run('cat(cutoff)')).stdout).toBe('0.1')
  const { reply } = await notebook.send('complete_request', { code: 'host$scie', cursor_pos: 9 }).end()
  expect(reply).toMatchObject({ matches: ['host$science'], cursor_start: 0, cursor_end: 9 })
})
