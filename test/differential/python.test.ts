import { describe } from 'vitest'
import { agrees, differs, py } from './compare.ts'

const parser = py`
  """Filters cells."""
  import argparse
  "A remark, and no docstring"
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("sample")
  parser.add_argument("--min-genes", type=int, default=200)
  parser.add_argument("--json", action="store_true")
  print(parser.parse_args())`

describe('the start', () => {
  agrees('arguments reach argparse', parser, { args: ['Zoë "b"', '--min-genes', '5', '--json'] })
  agrees('--help prints the docstring', parser, { args: ['--help'] })
  agrees('a wrong argument gives status 2', parser, { args: ['s', '--min-genes', 'x'], status: 2 })
  agrees(
    'a script knows its file, and imports what lies beside it',
    py`
      import sys, pathlib, helpers
      print(__name__, __file__, sys.argv, sys.path[0], __doc__, __package__, helpers.scale)
      print((pathlib.Path(__file__).parent / "notes.txt").read_text(), open("top.txt").read())`,
    {
      path: 'nb/a.py',
      files: { 'nb/helpers.py': 'scale = 3', 'helpers.py': 'scale = 0', 'nb/notes.txt': 'n', 'top.txt': 't' },
    },
  )
  agrees(
    'Latin-1',
    Buffer.from('#!/usr/bin/env python\n# -*- coding: latin-1 -*-\nprint(ascii("Zoë µ \x80"))', 'latin1'),
  )
  agrees('Windows-1252', Buffer.from('# coding=cp1252\r\nprint("\x80 5 \x96 6")\r\n', 'latin1'))
  agrees(
    'a future import holds in later cells',
    py`
      """About it."""
      from __future__ import annotations
      # %%
      def area(shape: NotYetDefined) -> float: ...
      print(area.__annotations__, __doc__)`,
  )
  agrees(
    'text that looks like a prompt or a magic stays as it is',
    py`
      example = """
      >>> 1 + 1
      ... more
      %time !ls
      """
      print(example, 7
      % 4)
      example`,
  )
  agrees(
    'inspect and doctest find the source',
    py`
      import doctest, inspect
      def double(x):
          """
          >>> double(2)
          4
          """
          return 2 * x
      print(inspect.getsource(double), doctest.testmod())`,
  )
  differs(
    'a variable that is withheld is named',
    'import os\nprint(os.environ.get("SAMPLE", "none"))',
    /SAMPLE.*passEnv/,
    {
      env: { SAMPLE: 's1' },
    },
  )
})

describe('cells', () => {
  agrees('code under a markdown marker runs', '# %%\nn = 1\n# %% [markdown]\n# Double it\nn *= 2\n# %%\nprint(n)')
  agrees(
    'a marker inside a statement does not cut it',
    py`
      def main():
          total = 0
          for i in range(3):
      # %% Inside a loop
              total += i
          # %% Indented
          return total
      if main() > 5:
          print("many")
      # %%
      else:
          print("few", main())`,
  )
  agrees(
    'a commented magic is a comment in any other script',
    '# %%\n# !touch made\n# %env A=1\nprint("a", end="")\n# %%\nprint("b", end="")',
  )
})

describe('the end', () => {
  agrees('sys.exit(0) ends it well', 'import sys\nprint("a")\nsys.exit(0)\n# %%\nprint("b")')
  agrees('sys.exit gives its status', 'import sys\ntry:\n    sys.exit(3)\nfinally:\n    print("tidied")', { status: 3 })
  agrees('sys.exit prints its message', 'import sys\nsys.exit("no samples")', { status: 1 })
  agrees('exit() does not return', 'print("a")\nexit()\nprint("b")')
  agrees(
    "a traceback has the file's own lines",
    py`
      def ratio(a, b):
          return a / b

      # %% Later
      try:
          ratio(1, 0)
      except ZeroDivisionError as error:
          raise ValueError("no reads") from error
      # %%
      print("not reached")`,
    { status: 1 },
  )
  agrees('a syntax error runs nothing', 'print("a")\nreturn 1', {
    status: 1,
    stderr: /line 2[\s\S]*'return' outside function/,
  })
  agrees('an excepthook is called', 'import sys\nsys.excepthook = lambda *e: print("hooked", e[1])\n{}["k"]', {
    status: 1,
    stderr: /^/,
  })
  agrees(
    'threads end, and then exit handlers run, the last first',
    py`
      import atexit, threading, time
      atexit.register(print, "first")
      atexit.register(lambda: open("done.txt", "w").write("done"))
      atexit.register(print, "second")
      threading.Thread(target=lambda: (time.sleep(0.5), print("late"))).start()
      threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
      print("main")`,
  )
  agrees('exit handlers run after an exception', 'import atexit\natexit.register(print, "bye")\n1 / 0\n# %%\npass', {
    status: 1,
  })
  agrees(
    'an executor that is left open finishes its work',
    py`
      import time
      from concurrent.futures import ThreadPoolExecutor
      pool = ThreadPoolExecutor(2)
      pool.submit(lambda: (time.sleep(0.3), print("finished")))`,
  )
  agrees('a file that is left open is written', 'out = open("out.txt", "w")\nout.write("kept")')
  differs(
    "a thread's exception fails the run",
    'import threading\nthread = threading.Thread(target=lambda: 1 / 0)\nthread.start()\nthread.join()',
    /ZeroDivisionError[\s\S]*showed an exception/,
  )
  differs('os._exit ends the kernel', 'import os\nos._exit(4)', /exited with status 4/, { status: 4 })
})

describe('stdin', () => {
  agrees('is read by lines', 'import sys\nprint(input("Name: "), [line.split() for line in sys.stdin])', {
    stdin: 'Zoë\r\n1 2\n3 4',
  })
  agrees('is read by fileinput', 'import fileinput\nprint(sum(map(int, fileinput.input())))', { stdin: '1\n2\n' })
  agrees('ends at once if it is empty', 'import sys\nprint(repr(sys.stdin.read()))\ninput()', { status: 1 })
  differs(
    'is not empty in silence if only a module reads it',
    'import reader',
    /EOFError: labhost run passes on stdin/,
    {
      files: { 'reader.py': 'import sys\nprint(sys.stdin.read())' },
      stdin: 'data',
    },
  )
  differs('has a limit', 'import sys\nprint(len(sys.stdin.read()))', /over 1 MiB/, { stdin: 'x'.repeat(2 ** 20 + 1) })
})

describe('output', () => {
  agrees(
    'from Python, C and subprocesses keeps its order',
    py`
      import ctypes, os, subprocess, sys
      for turn in range(20):
          print("python", turn)
          subprocess.run(["echo", "child"])
          print("between", flush=True)
          ctypes.CDLL(None).puts(b"C")
          os.system("echo shell; echo warning >&2")
          subprocess.run(["echo", "given"], stdout=sys.stdout)
      ctypes.CDLL(None).printf(b"no line end")`,
  )
  agrees(
    'goes through the buffer, and through a new wrapper',
    py`
      import io, sys
      sys.stdout.reconfigure(encoding="utf-8")
      print("text")
      sys.stdout.buffer.write("µ bytes\n".encode())
      print("text again")
      sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
      print("wrapped")`,
  )
  agrees(
    'of logging and warnings has the right places',
    py`
      import logging, warnings
      logging.basicConfig(level=logging.INFO, format="%(levelname)s %(filename)s:%(lineno)d %(message)s")
      # %%
      logging.getLogger("qc").addHandler(logging.FileHandler("qc.log"))
      logging.getLogger("qc").info("%d cells", 40)
      logging.debug("hidden")
      warnings.warn("few reads")`,
  )
  agrees(
    'of an exception that the script handles is no failure',
    'import logging\ntry:\n    1 / 0\nexcept ZeroDivisionError:\n    logging.exception("skipped")\nprint("on")',
  )
  agrees(
    'of a failing subprocess is kept',
    py`
      import subprocess
      print(subprocess.run(["sort"], input="b\na\n", text=True, capture_output=True).stdout)
      subprocess.run(["cat"])
      subprocess.run("echo why >&2; exit 3", shell=True, check=True)`,
    { status: 1 },
  )
  differs(
    'that is too long says where the whole is',
    'for i in range(400_000):\n    print("line", i)',
    /was cut .* The whole is in/,
  )
})

differs('binary output is named', 'import sys\nsys.stdout.buffer.write(b"\\x89PNG")', /not UTF-8.*to a file/)

describe('asyncio', () => {
  agrees(
    'asyncio.run works, more than once',
    py`
      import asyncio
      async def square(n):
          await asyncio.sleep(0.01)
          return n * n
      async def main():
          return await asyncio.gather(*map(square, range(4)), asyncio.to_thread(sum, [1, 2]))
      print(asyncio.run(main()))
      # %%
      print(asyncio.run(square(9)))`,
  )
  agrees(
    'a loop of its own runs a subprocess',
    py`
      import asyncio
      async def main():
          child = await asyncio.create_subprocess_exec("echo", "hi", stdout=asyncio.subprocess.PIPE)
          print(await child.communicate())
      loop = asyncio.new_event_loop()
      asyncio.set_event_loop(loop)
      loop.run_until_complete(main())
      loop.close()`,
  )
})
