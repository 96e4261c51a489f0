// Sessions in which data flows through files and other programs.
import { restart, type Session } from './session.ts'

export const throughFiles: Record<string, Session> = {
  'an intermediate file': {
    cells: ['put("mid", num("a.txt") + 1)\nb = num("b.txt")', 'put("one", num("mid") * 2)'],
    truth: { one: 'a.txt mid' },
  },
  'an intermediate file, across a restart': {
    cells: [
      'x = num("a.txt")\nput("mid", x)',
      restart,
      'x = num("b.txt")',
      'put("one", num("mid") + x)\nput("two", x)',
    ],
    truth: { one: 'a.txt b.txt mid', two: 'b.txt' },
  },
  'a scratch file that is used twice': {
    cells: ['put("mid", num("a.txt"))\nput("one", num("mid"))', 'put("mid", num("b.txt"))\nput("two", num("mid"))'],
    truth: { one: 'a.txt mid', two: 'b.txt mid' },
  },
  'a temporary file outside the workspace': {
    cells: [
      'import tempfile\nfolder = tempfile.mkdtemp()\nb = num("b.txt")',
      'put(f"{folder}/mid", num("a.txt"))',
      'put("one", num(f"{folder}/mid"))',
    ],
    truth: { one: 'a.txt' },
  },
  'an input that is overwritten': {
    cells: ['x = num("a.txt")', 'put("a.txt", num("b.txt"))', 'put("one", x)'],
    truth: { one: 'a.txt' },
  },
  'a file that is added to': {
    cells: [
      'put("one", num("a.txt"))',
      'c = num("c.txt")',
      'with open("one", "a") as file: file.write(str(num("b.txt")))',
    ],
    truth: { one: 'a.txt b.txt one' },
  },
  'printing that goes to a file': {
    cells: [
      'import sys\na = num("a.txt")',
      'usual = sys.stdout\nsys.stdout = open("one", "w")\nprint(a)\nsys.stdout.close()\nsys.stdout = usual',
    ],
    truth: { one: 'a.txt' },
  },
  'a file that is written under another name first': {
    cells: ['import os\nput("one.tmp", num("a.txt"))', 'b = num("b.txt")', 'os.replace("one.tmp", "one")'],
    truth: { one: 'a.txt one.tmp' },
  },
  'a copy, in a folder': {
    cells: [
      'import os, shutil\nos.makedirs("out/deep")',
      'shutil.copy("a.csv", "out/deep/one")\nshutil.copy("b.csv", "two")',
    ],
    truth: { 'out/deep/one': 'a.csv', two: 'b.csv' },
  },
  'another working folder': {
    cells: ['import os\nb = num("b.txt")', 'os.chdir("samples")', 'put("../one", num("a.txt"))'],
    truth: { one: 'samples/a.txt' },
  },
  'a result for each sample': {
    cells: [
      'from pathlib import Path\nfactor = num("d.txt")',
      'for path in sorted(Path("samples").glob("*.txt")):\n    value = num(path)\n    put(f"{path.stem}.out", value * factor)',
    ],
    truth: { 'a.out': 'd.txt samples/a.txt', 'c.out': 'd.txt samples/c.txt', 'd.out': 'd.txt samples/d.txt' },
  },
  'a loop within a block': {
    cells: [
      'if __name__ == "__main__":\n    factor = num("d.txt")\n    rows = []\n    for name in "abc":\n        value = num(f"{name}.txt") * factor\n        put(f"{name}.out", value)\n        rows.append(value)\n    put("all", rows)',
    ],
    truth: { 'b.out': 'b.txt d.txt', 'c.out': 'c.txt d.txt', all: 'a.txt b.txt c.txt d.txt' },
  },
  'a file that each turn of a loop adds to': {
    cells: [
      'with open("all", "w") as file:\n    for name in "abc":\n        value = num(f"{name}.txt")\n        put(f"{name}.out", value)\n        print(value, file=file)',
    ],
    truth: { all: 'a.txt b.txt c.txt' },
  },
  'a running total over samples': {
    cells: ['total = 0', 'for name in "abc":\n    total += num(f"{name}.txt")\n    put(f"{name}.out", total)'],
    truth: { 'a.out': 'a.txt', 'b.out': 'a.txt b.txt', 'c.out': 'a.txt b.txt c.txt' },
  },
  'a result for each sample, with a summary': {
    cells: [
      'rows = []',
      'for name in "abc":\n    value = num(f"{name}.txt")\n    put(f"{name}.out", value)\n    rows.append(value)',
      'put("all", rows)',
    ],
    truth: { 'b.out': 'b.txt', 'c.out': 'c.txt', all: 'a.txt b.txt c.txt' },
  },
  'shell lines': {
    cells: ['!sort -r a.csv > mid\n!cat b.csv > two', '!cut -d, -f2 mid | cat - c.txt > one'],
    truth: { one: 'a.csv c.txt mid', two: 'b.csv' },
  },
  'a shell line that names a variable, and one whose output is kept': {
    cells: ['x = num("a.txt")\ny = num("b.txt")', '!echo {x} > one', 'lines = !cat c.txt', 'put("two", lines)'],
    truth: { one: 'a.txt', two: 'c.txt' },
  },
  'a bash cell': {
    cells: ['b = num("b.txt")', '%%bash\ncat samples/[ab].txt > one'],
    truth: { one: 'samples/a.txt samples/b.txt' },
  },
  'a script in a subprocess': {
    cells: [
      'import subprocess, sys\nb = num("b.txt")',
      'subprocess.run([sys.executable, "tool.py", "a.txt", "one"], check=True)',
    ],
    truth: { one: 'a.txt tool.py' },
  },
  'a script that a cell wrote': {
    cells: [
      '%%writefile made.py\nlevel = int(open("a.txt").read())',
      'b = num("b.txt")',
      '%run made.py',
      'put("one", level)',
    ],
    truth: { one: 'a.txt made.py' },
  },
  'a program that outlasts its cell': {
    cells: [
      'import subprocess\nchild = subprocess.Popen("sleep 0.3; cat a.txt > one", shell=True)',
      'import time\ntime.sleep(0.6); put("two", num("b.txt"))',
      'child.wait()',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'a program that is fed through a pipe': {
    cells: [
      'import subprocess\nchild = subprocess.Popen("cat > one", shell=True, stdin=subprocess.PIPE, text=True)',
      'child.stdin.write(str(num("a.txt")))',
      'child.stdin.close()\nchild.wait()',
    ],
    truth: { one: 'a.txt' },
  },
  'a file that is filled after it was opened for reading': {
    cells: ['put("mid", "")\nreader = open("mid")', 'put("mid", num("a.txt"))', 'put("one", reader.read())'],
    truth: { one: 'a.txt mid' },
  },
  'such a file, among many that one statement opened': {
    cells: [
      'put("mid", "")\nreaders = [open(name) for name in ["mid", "a.csv", "b.csv", "c.csv", "d.csv"]]',
      'put("mid", num("a.txt"))',
      'put("one", [each.read() for each in readers])',
    ],
    truth: { one: 'a.txt mid a.csv b.csv c.csv d.csv' },
  },
  'host.bash': {
    cells: ['b = num("b.txt")', 'host.bash("cat a.txt > one")', 'put("two", host.bash("cat c.txt")["stdout"])'],
    truth: { one: 'a.txt', two: 'c.txt' },
  },
  "the host's file methods": {
    cells: [
      'a = host.read_file("a.txt")["content"]\nb = host.read_file("b.txt")["content"]\nhost.grep("g1", "c.csv")',
      'host.write_file("one", a)\nput("two", b)',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
}
