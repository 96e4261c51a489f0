import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { sharedBrowser } from '../support/browser.ts'
import { testUser } from '../support/cli.ts'
import { eventually, python } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { installKernelspecs } from '../support/notebook.ts'

const open = sharedBrowser()

/** Real JupyterLab, on a notebook with these cells. `runNext` runs them one by one, as a person does. */
async function openLab(sources: string[]) {
  const cells = sources.map((source) => ({
    cell_type: 'code',
    source,
    metadata: {},
    outputs: [],
    execution_count: null,
  }))
  const metadata = { kernelspec: { name: 'labhost', display_name: 'Python (labhost)' } }
  const user = testUser({ 'a.ipynb': JSON.stringify({ nbformat: 4, nbformat_minor: 4, metadata, cells }) })
  await installKernelspecs(user)
  const offline = [
    '--LabApp.news_url=None',
    '--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate',
    '--LabApp.extension_manager=readonly',
  ]
  const args = ['-m', 'jupyterlab', '--no-browser', '--allow-root', '--ip=127.0.0.1', '--port=0', ...offline]
  const server = spawn(python, args, { cwd: user.cwd, env: user.env })
  const exited = once(server, 'exit')
  onTestFinished(async () => void (await Promise.all([exited, server.kill()])))
  let log = ''
  server.stderr.on('data', (text) => {
    log += text
  })
  const url = await eventually(() => /http:\/\/127.0.0.1:[1-9]\d*\/lab\?token=\w+/.exec(log)[0])

  const { page } = await open(url.replace('/lab', '/lab/tree/a.ipynb'), { viewport: { width: 1280, height: 1600 } })
  await page.getByText('Python (labhost) | Idle').waitFor({ timeout: 90_000 })
  let at = 0
  async function runNext() {
    const cell = page.locator('.jp-Notebook .jp-CodeCell').nth(at++)
    await cell.locator('.cm-content').click()
    await page.keyboard.press('Shift+Enter')
    return cell.locator('.jp-OutputArea').first()
  }
  return { user, page, runNext }
}

test("a person joins an agent's session, moves its slider and answers an approval, and the agent sees it", async () => {
  const { user, page, runNext } = await openLab([
    '%join study',
    'print("cutoff is", cutoff)',
    'slider',
    'stamp = host.bash("echo $((6 * 7))")["stdout"].strip(); print("stamp is", stamp)',
  ])
  const agent = await mcpOverStdio(user)
  await agent.tool('open_session', { name: 'study' })
  const run = async (code: string) => (await agent.run(code, { session: 'study' })).text
  await run(`import ipywidgets
cutoff = 3
slider = ipywidgets.IntSlider(cutoff)
def on_move(change):
    global cutoff
    cutoff = change.new
slider.observe(on_move, "value")`)

  await (await runNext()).getByText('now runs in the session study').waitFor()
  await (await runNext()).getByText('cutoff is 3').waitFor()
  const widget = await runNext()
  await widget.locator('.noUi-handle').press('ArrowRight')
  await widget.locator('.widget-readout', { hasText: '4' }).waitFor()
  const asking = await runNext()
  await asking.getByText('echo $((6 * 7))').waitFor()
  await asking.locator('.jp-Stdin-input').fill('y')
  await page.keyboard.press('Enter')
  await asking.getByText('stamp is 42').waitFor()

  expect(await run('print(cutoff, stamp); slider.value = 77')).toMatch(
    /Someone else \(local, through jupyter\).*changed: cutoff, .*stamp[\s\S]*4 42/,
  )
  await widget.locator('.widget-readout', { hasText: '77' }).waitFor()
})

test("tqdm's widget, plotly, interact and R are drawn", async () => {
  const { runNext } = await openLab([
    'from tqdm.notebook import tqdm\nfor _ in tqdm(range(37)): pass',
    'import plotly.graph_objects as go, numpy as np\nfigure = go.FigureWidget(go.Bar(y=np.arange(1.0, 4))); figure',
    'figure.data[0].y = np.arange(1.0, 6)',
    'go.Figure(go.Bar(y=[1, 2]))',
    'import ipywidgets\nipywidgets.interact(lambda n=6: print("product", n * 7));',
    '%%R\nplot(1:3)',
  ])
  await (await runNext()).getByText('37/37').waitFor()
  const bars = (await runNext()).locator('.bars .point')
  await bars.nth(2).waitFor()
  await runNext()
  await bars.nth(4).waitFor()
  await (await runNext()).locator('.bars .point').nth(1).waitFor()
  const interactive = await runNext()
  await interactive.getByText('product 42').waitFor()
  await interactive.locator('.noUi-handle').press('ArrowRight')
  await interactive.getByText('product 49').waitFor()
  expect(await interactive.getByText('product 42').count()).toBe(0)
  await (await runNext()).locator('img').waitFor()
})
