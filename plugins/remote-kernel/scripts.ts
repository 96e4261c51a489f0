// What runs on a target's login, as shell text.

import { hash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import {
  cancelOnSlurm,
  describeJob,
  quote,
  quotePath,
  type Resources,
  submitCommand,
  type Target,
} from 'labhost/plugins/remote-compute/contract'

const agentFolder = new URL('labhost_agent/', import.meta.url)
const sources = JSON.stringify(
  Object.fromEntries(
    readdirSync(agentFolder).flatMap((name) =>
      name.endsWith('.py') ? [[name, readFileSync(new URL(name, agentFolder), 'utf8')]] : [],
    ),
  ),
)

const unpack = `import json, os, shutil, sys, tempfile
draft = tempfile.mkdtemp(dir=os.path.dirname(sys.argv[1]))
os.mkdir(draft + "/labhost_agent")
for name, text in json.load(sys.stdin.buffer).items():
    with open(draft + "/labhost_agent/" + name, "wb") as file: file.write(text.encode())
try: os.rename(draft, sys.argv[1])
except OSError: shutil.rmtree(draft)`
const start =
  'import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module("labhost_agent", run_name="__main__")'
const agent = `"$python" -ISc ${quote(start)} "$agent"`

/** Sets `$root`, `$python` and `$agent`. */
function withAgent({ root }: Target): string {
  const versions = [14, 13, 12, 11, 10, 9, 8].map((minor) => `python3.${minor}`)
  return `root=${quotePath(root)}
for name in python3 ${versions.join(' ')} ''; do
  [ -n "$name" ] || { echo 'It has no Python 3.8 or newer on its PATH. Load one in "setup".' >&2; exit 1; }
  python=$(command -v $name) && "$python" -ISc 'import sys; sys.exit(sys.version_info < (3, 8))' && break
done
agent=$root/agent/${hash('sha256', sources).slice(0, 16)}
mkdir -p "$root" && (umask 077 && mkdir -p "$root"/{agent,kernels,projects}) || exit 1
[ -d "$agent" ] || printf %s ${quote(sources)} | "$python" -ISc ${quote(unpack)} "$agent" || exit 1`
}

/** Prints the real paths of the session's folders. */
export function describeScript(target: Target, workspace: string, mounts: string[]): string {
  const request = JSON.stringify({ folders: { root: target.root, workspace }, mounts })
  return `${withAgent(target)}\ncd && ${agent} describe ${quote(request)}`
}

export function filesScript(target: Target): string {
  return `${withAgent(target)}\necho files\nexec ${agent} files`
}

/** Prints Slurm's number for it, if it is a job. */
export function startScript(target: Target, id: string, resources: Resources): string {
  const prepare = `${withAgent(target)}
mkdir -p "$root/kernels/${id}/logs" && cd "$root/kernels/${id}" || exit 1
echo '{"idle_seconds": ${target.idleSeconds}}' >settings.json`
  if (target.scheduler === 'none')
    return `${prepare}
uname -n >node
setsid ${agent} keep "$PWD" </dev/null >logs/0.slurm 2>&1 &
echo $! >pid`
  return `${prepare}
{ echo '#!/bin/bash'; printf '%q ' exec ${agent} keep "$PWD"; } >job.sh
said=$(${submitCommand(id, resources, target)}) || exit 1
echo "$said" | tail -n 1 | tee job | cut -d';' -f1`
}

const ofJob = `IFS=';' read -r handle cluster <job`
const isAlive = (id: string): string => `grep -qas ${id} "/proc/$(cat pid)/cmdline"`
const onItsNode = `[ "$(cat node)" = "$(uname -n)" ] || {
  echo "Its kernel is on $(cat node), and this login is on $(uname -n). Give the target that one host." >&2; exit 1; }`

/** Prints a line that `standingOf` reads. If that says that it runs, the rest is the link. */
export function joinScript(target: Target, id: string): string {
  const enter = `${withAgent(target)}
cd "$root/kernels/${id}" 2>/dev/null || { echo 'GONE'; exit; }
report() { echo "$1|$(head -c 200 ended 2>/dev/null)|$(tail -c 600 logs/0.slurm 2>/dev/null | tr '\\n|' '  ')"; }`
  if (target.scheduler === 'none')
    return `${enter}
[ ! -e ended ] && [ -e pid ] && { ${onItsNode}; ${isAlive(id)}; } || { report 'GONE||||'; exit; }
report 'RUNNING||||'
exec ${agent} join ${id}`
  return `${enter}
${ofJob}
found=$(${describeJob(id, '%T|%L|%r|%S')}) || exit 1
IFS='|' read -r handle state rest <<<"$found"
[ -n "$state" ] || state=$(sacct --noheader --parsable2 --allocations --name=${id} --starttime=now-30days --format=State 2>/dev/null | tail -n 1)
[ "$state" != RUNNING ] || { [ -n "$found" ] && [ ! -e ended ]; } || state=COMPLETING
report "\${state:-GONE}|$handle|\${rest:-||}"
[ "$state" = RUNNING ] || exit 0
SLURM_OVERLAP=1 exec srun \${cluster:+"--clusters=$cluster"} --jobid="$handle" --nodes=1 --ntasks=1 --unbuffered --quiet ${agent} join ${id}`
}

/** Ends it, waits for that, and removes its folder. */
export function endScript(target: Target, id: string): string {
  const [stop, isThere] =
    target.scheduler === 'none'
      ? [`[ ! -e pid ] || [ -e ended ] || { ${onItsNode}; ! ${isAlive(id)} || kill "$(cat pid)"; }`, isAlive(id)]
      : [
          `${ofJob}\n${cancelOnSlurm(id)} || exit 1`,
          `(${describeJob(id, '%T')}) | grep -qE '[|](PENDING|RUNNING|COMPLETING|CONFIGURING|SUSPENDED)'`,
        ]
  return `cd ${quotePath(target.root)}/kernels/${id} 2>/dev/null || exit 0
{ ${stop}
} 2> >(grep -v 'No such file' >&2)
for pause in 0.1 0.1 0.2 0.3 0.5 1 1 2 2 4 8 16 16; do ${isThere} 2>/dev/null && sleep $pause || break; done
folder=$PWD; cd .. && rm -rf "$folder"`
}
