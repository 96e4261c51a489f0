import { readFileSync, statSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { errorOf, eventually, noticeKinds, printed, sharedHost } from '../../test/support/host.ts'

const plot = 'import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()'
const shown = (cell) => cell.outputs.map((output) => output.data?.['text/plain'] ?? output.text)

describe("a cell's outputs", () => {
  const host = sharedHost()

  test('the first cell names the interpreter, and shows nothing that it did not print', async () => {
    const cell = await host.run('40 + 2')
    expect(cell).toMatchObject({ status: 'ok', execution_count: 1, generation: 1, truncated: false, files_written: [] })
    expect(cell.outputs).toEqual([
      { output_type: 'execute_result', execution_count: 1, data: { 'text/plain': '42' }, metadata: {} },
    ])
    expect(noticeKinds(cell)).toContain('interpreter')
    expect((await host.run('1')).notices).toEqual([])
  })

  test('20,000 flushed lines all arrive, in order', async () => {
    const cell = await host.run('for i in range(20_000): print(i, flush=True)')
    expect(printed(cell)).toBe(Array.from({ length: 20_000 }, (_, line) => `${line}\n`).join(''))
  })

  test('half a surrogate pair loses no text, no error and no reply', async () => {
    const cell = await host.run('print("before \\ud83e after"); raise ValueError("\\ud83e")')
    expect([printed(cell), errorOf(cell).evalue]).toEqual(['before \ufffd after\n', '\ufffd'])
    expect(errorOf(await host.run('"\ud83e"')).ename).toBe('UnicodeEncodeError')
  })

  test('the kernel keeps no copy of what it has printed', async () => {
    const cell = await host.run(`import sys, weakref
class Text(str): pass
text = Text("sent ")
alive = weakref.ref(text)
print(text, end="", flush=True)
sys.stdout.write(text)
sys.stdout.flush()
del text
print(alive())`)
    expect(printed(cell)).toBe('sent sent None\n')
  })

  test.for([
    ['', 'ok'],
    ['print("too late")', 'error'],
  ])('a cell that leaves a closed file as its stdout ends, and the next one prints: %s', async ([last, status]) => {
    const cell = await host.run(`import sys\nwith open("log", "w") as sys.stdout: print("logged")\n${last}`, {
      wait: 20,
    })
    expect(cell.status).toBe(status)
    expect(printed(await host.run('print(open("log").read(), end="")'))).toBe('logged\n')
  })

  test('5,000 progress updates leave one line', async () => {
    const cell = await host.run('for i in range(5000): print(f"\\r{i + 1} of 5000", end="", flush=True)')
    expect(printed(cell)).toBe('5000 of 5000')
  })

  test('text streams while the cell is still running', async () => {
    const code = 'import os, time\nprint("early", flush=True)\nwhile not os.path.exists("go"): time.sleep(0.02)'
    const { cell_id } = await host.run(code, { wait: 0 })
    await eventually(() => expect(JSON.stringify([...host.storedEvents(host.session.id)])).toContain('"text":"early'))
    expect(await host.call('kernel.result', { cell_id, wait: 0 })).toMatchObject({ status: 'running' })
    await host.call('kernel.interrupt')
    expect(await host.call('kernel.result', { cell_id })).toMatchObject({ status: 'interrupted' })
  })

  test('what a subprocess prints is kept', async () => {
    expect(printed(await host.run('!echo from a shell'))).toContain('from a shell')
  })

  test('what threads and forked workers print stays with its cell', async () => {
    const cell = await host.run(`import multiprocessing, threading, time
for worker in (threading.Thread(target=print, args=["thread"]), multiprocessing.get_context("fork").Process(target=print, args=["fork"])):
    worker.start(); worker.join()
time.sleep(0.5)
print("last", end="")`)
    expect(printed(cell).split('\n').sort()).toEqual(['fork', 'last', 'thread'])
    expect((await host.run('pass')).outputs).toEqual([])
  })

  test('a timeout keeps the text, the plot and the variables', async () => {
    await host.run(plot)
    const cell = await host.run(`kept = 7\nprint("before")\n${plot}\nimport time; time.sleep(600)`, { timeout: 4 })
    expect(cell.status).toBe('timeout')
    expect(printed(cell)).toBe('before\n')
    expect(cell.outputs.some((output) => output.data?.['image/png'])).toBe(true)
    expect(shown(await host.run('kept'))).toEqual(['7'])
  })

  test('tables arrive as HTML', async () => {
    const cell = await host.run('import pandas as pd\ndisplay(pd.DataFrame({"a": [1]}))')
    expect(cell.outputs).toMatchObject([
      { output_type: 'display_data', data: { 'text/html': expect.stringContaining('<table') } },
    ])
  })

  test('an error is a successful call, and the next cell runs', async () => {
    const [failed, next] = await Promise.all([host.run('1 / 0'), host.run('"next"')])
    expect(failed.status).toBe('error')
    expect(errorOf(failed)?.ename).toBe('ZeroDivisionError')
    expect(next.status).toBe('ok')
  })

  test('input() fails at once', async () => {
    expect(errorOf(await host.run('input("name?")'))?.ename).toBe('StdinNotImplementedError')
  })

  test('clear_output drops what came before, and with wait only once more comes', async () => {
    const setUp = 'from IPython.display import clear_output\nprint("old")\n'
    expect(shown(await host.run(`${setUp}clear_output()\nprint("new")`))).toEqual(['new\n'])
    expect(shown(await host.run(`${setUp}clear_output(wait=True)`))).toEqual(['old\n'])
  })

  test("a later cell's update rewrites the stored display", async () => {
    const first = await host.run('handle = display("a", display_id=True)\nhandle.update("b")')
    expect(shown(first)).toEqual(["'b'"])
    expect((await host.run('handle.update("c")')).outputs).toEqual([])
    expect(shown(await host.call('kernel.result', { cell_id: first.cell_id }))).toEqual(["'c'"])
  })

  test('100 MB of text gives a bounded reply that says where the whole is', async () => {
    const cell = await host.run('print("x" * 10**8)\nprint("the end")')
    expect(cell).toMatchObject({ status: 'ok', truncated: true })
    expect(JSON.stringify(cell).length).toBeLessThan(1_100_000)
    expect(printed(cell)).toMatch(/characters cut …\]\nx+\nthe end\n$/)
    expect(statSync(/is in (\S+),/.exec(cell.notices[0].message)[1]).size).toBe(10 ** 8 + 9)
    const page = await host.call('kernel.output', { cell_id: cell.cell_id, offset: 10 ** 8 - 1 })
    expect(page).toEqual({ text: 'x\nthe end\n', next_offset: null, total_bytes: 10 ** 8 + 9 })
  })

  test('an error after a flood is still reported', async () => {
    const cell = await host.run('print("x" * 2_000_000)\nraise ValueError("the cause")')
    expect(errorOf(cell)?.evalue).toBe('the cause')
  })

  test('a huge image is saved whole, and never shown by half', async () => {
    const cell = await host.run(
      'from IPython.display import Image\ndisplay(Image(data=b"\\x89PNG" + bytes(20_000_000), format="png"))',
    )
    expect(cell.truncated).toBe(true)
    expect(Object.keys(cell.outputs[0].data)).toEqual(['text/plain'])
    const saved = readFileSync(/image\/png is in (\S+)\]/.exec(shown(cell)[0])[1])
    expect([saved.length, saved.toString('latin1', 1, 4)]).toEqual([20_000_004, 'PNG'])
  })

  test('a cell lists the workspace files that it wrote', async () => {
    const cell = await host.run('pd.DataFrame({"a": [1]}).to_csv("table.csv")\nopen("table.csv").close()')
    expect(cell.files_written).toEqual(['table.csv'])
  })
})
