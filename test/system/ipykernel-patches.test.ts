// The kernel replaces some parts of IPython and ipykernel, whose authors are free to change them.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { errorOf, evaluate, printed, python, sharedHost } from '../support/host.ts'
import { attachAsClient, olderPython } from '../support/ipykernel.ts'

const shown = (cell) => cell.outputs.map((output) => output.data?.['text/plain'] ?? output.text)
const failedCommands = (cell) => cell.notices.filter(({ kind }) => kind === 'command_failed').length

/** Runs it as `labhost run` runs a whole file. */
async function runScript(host, code: string, more = {}) {
  const file = await evaluate(host, 'import os\nopen("script.py", "w").close()\nos.path.abspath("script.py")')
  const origin = { file, argv: [file, 'first'], line: 1, is_whole: true, is_last: true, ...more }
  return host.run(`${code}\n# labhost run ${JSON.stringify(origin)}`)
}

/** What handles a comm is known by the statement that set it up. */
async function answersComm(host, code: string) {
  const known = 'len(_labhost_comm.__self__._known)'
  const before = await evaluate(host, `import comm\n${known}`)
  expect(await evaluate(host, `${code}\n${known}`)).toBeGreaterThan(before)
}

/** By the names in the source's "Patch:" comments: what each is there for. */
const behaviours = {
  async _execute_sleep(host) {
    await host.run(`import time
delays, sleep = [], time.sleep
time.sleep = lambda seconds: delays.append(seconds) or sleep(seconds)`)
    const usual = 'get_ipython().kernel.trait_defaults("_execute_sleep")'
    expect(await evaluate(host, `time.sleep = sleep\n[${usual} > 0, ${usual} in delays]`)).toEqual([true, false])
  },

  async _publish_status(host) {
    await host.run(`session, states = get_ipython().kernel.session, []
send = session.send
session.send = lambda *given, **named: (given[1] == "status" and states.append(given[2]), send(*given, **named))[1]`)
    expect(await evaluate(host, 'session.send = send\nstates')).toEqual([{ execution_state: 'idle' }])
  },

  async _accepts_parameters(host) {
    await host.run(`import inspect
signature, looks = inspect.signature, []
inspect.signature = lambda it, **named: looks.append(str(it)) or signature(it, **named)`)
    expect(await evaluate(host, 'inspect.signature = signature\n[it for it in looks if "run_cell" in it]')).toEqual([])
  },

  async do_token_transforms(host) {
    const cells = [
      'x = 1',
      'x = 7 % 2',
      'x = %pwd',
      'len?',
      '!ls',
      ',f a',
      'if x:\n  ;f a b',
      '/f 1',
      'f(1\n, 2)',
      '"\n',
    ]
    const code = `from IPython.core.inputtransformer2 import TransformerManager as Plain
ours = get_ipython().input_transformer_manager
[it for it in ${JSON.stringify(cells)} if ours.transform_cell(it) != Plain().transform_cell(it)]`
    expect(await evaluate(host, code)).toEqual([])
  },

  async extract_dates(host) {
    expect(await evaluate(host, 'type(get_ipython().parent_header["header"]["date"]).__name__')).toBe('str')
  },

  async debugpy(host) {
    expect(await evaluate(host, 'import sys\n"debugpy" in sys.modules')).toBe(false)
  },

  async sndhwm(host) {
    // All at once, from the thread that owns the socket, so that the host cannot keep up.
    const cell = await host.run(`import threading, types
kernel, parent, done = get_ipython().kernel, get_ipython().parent_header, threading.Event()
messages = []
held = types.SimpleNamespace(send_multipart=lambda frames, **_: messages.append(frames))
for _ in range(10_000): kernel.session.send(held, "stream", {"name": "stdout", "text": "."}, parent)
kernel.iopub_thread.schedule(lambda: ([kernel.iopub_thread.socket.send_multipart(each) for each in messages], done.set()))
done.wait();`)
    expect(printed(cell)).toHaveLength(10_000)
  },

  async _event_pipe(host) {
    expect(await host.run('print("x" * 150_000_000)', { timeout: 60 })).toMatchObject({ status: 'ok', truncated: true })
  },

  async 'session.pack'(host) {
    const cell = await host.run('print("before \\ud83e after"); raise ValueError("\\ud83e")', { timeout: 20 })
    expect([printed(cell), errorOf(cell).evalue]).toEqual(['before \ufffd after\n', '\ufffd'])
  },

  async 'session.send'(host) {
    const cell = await host.run('display({"text/html": "x" * 20_000_000}, raw=True)\nraise ValueError("y" * 50_000)')
    expect(readFileSync(/text\/html is in (\S+)\]/.exec(shown(cell)[0])[1])).toHaveLength(20_000_000)
    expect(errorOf(cell).evalue).toMatch(/^y{20000}… \[30,000 more characters\]$/)
  },

  async _tee(host) {
    const cell = await host.run(`import sys, weakref
class Text(str): pass
text = Text("sent ")
alive = weakref.ref(text)
sys.stdout.write(text); sys.stdout.flush()
del text
print(alive())`)
    expect(printed(cell)).toBe('sent None\n')
  },

  async OutStream(host) {
    const cell = await host.run(`import multiprocessing, subprocess, sys
sys.stdout.reconfigure(line_buffering=True)
print("python")
subprocess.run(["echo", "child"], stdout=sys.stdout)
sys.stdout.buffer.write(b"bytes\\n")
fork = multiprocessing.get_context("fork").Process(target=print, args=["fork"])
fork.start(); fork.join()
print("last")`)
    expect(printed(cell)).toBe('python\nchild\nbytes\nfork\nlast\n')
  },

  async _is_master_process(host) {
    const code = `import os, sys
from unittest import mock
with mock.patch("os.getpid", wraps=os.getpid) as getpid:
    for _ in range(1000): sys.stdout.write("\\n")
getpid.call_count`
    expect(await evaluate(host, code)).toBeLessThan(500)
  },

  async shell_handlers(host) {
    await host.run('x = 1')
    expect(await attachAsClient(host, 'x = 2')).toEqual(Array(2).fill(expect.stringContaining('only from labhost')))
    expect(await evaluate(host, 'x')).toBe(1)
  },

  async system(host) {
    const cell = await host.run('word = "said"\n!echo $word; exit 3')
    expect([printed(cell).trim(), failedCommands(cell)]).toEqual(['said', 1])
  },

  async getoutput(host) {
    const cell = await host.run('word = "said"\nlines = !echo $word; echo too >&2; exit 3\nlines')
    expect([shown(cell), failedCommands(cell)]).toEqual([["['said', 'too']"], 1])
    const late = await host.run('lines = !sleep 300\nprint("went on")', { timeout: 1 })
    expect([late.status, printed(late)]).toEqual(['timeout', ''])
  },

  async create_subprocess_exec(host) {
    expect(failedCommands(await host.run('%%bash --no-raise-error\nexit 3'))).toBe(1)
  },

  async _showtraceback(host) {
    const cell = await host.run('import threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start(); t.join()')
    expect(errorOf(cell).traceback.at(-1)).toBe('ZeroDivisionError: division by zero')
  },

  async 'display_pub.publish'(host) {
    const cell = await host.run(`import ipywidgets, threading
def work():
    label = ipywidgets.Label("begun")
    display(label)
    label.value = "done"
t = threading.Thread(target=work)
t.start(); t.join()`)
    expect(shown(cell)).toEqual(['done'])
  },

  async do_execute(host) {
    const cell = await runScript(host, 'import asyncio, sys\nprint(sys.argv[1], asyncio.run(asyncio.sleep(0, 7)))')
    expect(printed(cell)).toBe('first 7\n')
  },

  async transform_cell(host) {
    await host.run('seen = []\nget_ipython().input_transformers_post.append(lambda lines: seen.append(1) or lines)')
    expect(await evaluate(host, 'get_ipython().input_transformers_post.pop()\nseen')).toEqual([1])
    const code = 'import sys\nprint(sys._getframe().f_lineno, repr("""\n>>> 1\n"""))'
    expect(printed(await runScript(host, code, { line: 11 }))).toBe("12 '\\n>>> 1\\n'\n")
  },

  async run_ast_nodes(host) {
    const cell = await runScript(host, '"""About it."""\n"a remark"\nprint(__doc__)\n"not shown"')
    expect(shown(cell)).toEqual(['About it.\n'])
    await host.run('wanted = 1\nother = 2\nopen("one", "w").write(str(wanted))')
    expect((await host.call('why', { path: 'one' })).script).not.toContain('other')
  },

  async 'Figure._stale'(host) {
    await host.run(
      'import matplotlib.pyplot as plt\nplt.plot([1])\nother = len([2])\nplt.gca().grid()\nplt.savefig("a.png")',
    )
    expect((await host.call('why', { path: 'a.png' })).script).toMatch(/plot\(\[1\]\)\nplt.gca/)
  },

  async 'compile.cache'(host) {
    const { traceback } = errorOf(await runScript(host, 'x = 1\nx / 0'))
    expect(traceback.join('\n')).toMatch(/script\.py", line 2, in <module>\n {4}x \/ 0/)
  },

  async _sys_raw_input(host) {
    expect(printed(await runScript(host, 'x = input()\nprint(x)', { stdin: 'piped\n' }))).toBe('piped\n')
  },

  async 'display_formatter.format'(host) {
    const code = `import io, matplotlib.pyplot as plt
plt.title("shown first")
plt.show()
saved = io.StringIO()
plt.savefig(saved, format="svg")
print("shown first" in saved.getvalue())`
    expect(printed(await runScript(host, code))).toBe('True\n')
  },

  async _input_request(host) {
    const { evalue } = errorOf(await host.run('get_ipython().kernel._allow_stdin = True\ninput()', { timeout: 20 }))
    expect(evalue).toContain('Only a notebook takes input')
  },

  register_comm: (host) => answersComm(host, 'made = comm.create_comm("t"); made.on_msg(print); made.comm_id'),
  register_target: (host) => answersComm(host, 'comm.get_comm_manager().register_target("t", print)'),
}

test('each patch has a test here', () => {
  const folder = join(import.meta.dirname, '../../plugins/python')
  const sources = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.py'))
  const comments = sources.flatMap((file) => [
    ...readFileSync(join(folder, file), 'utf8').matchAll(/# Patch: (.+?)\.\s/g),
  ])
  expect(new Set(comments.flatMap(([, names]) => names.split(', ')))).toEqual(new Set(Object.keys(behaviours)))
})

describe.each([
  [7, () => python],
  [6, olderPython],
])('on ipykernel %i', (major, interpreter) => {
  const host = sharedHost(() => ({ env: { LABHOST_KERNEL_PYTHON: interpreter() } }))

  test('the kernel is of that version', async () => {
    expect(await evaluate(host, 'import ipykernel\nipykernel.version_info[0]')).toBe(major)
  })

  test.each(Object.entries(behaviours))('%s', (_, check) => check(host), 90_000)
})
