// The processes of a job on a host with no scheduler, as shell text. Each script needs the job's `$handle`.

/** The handle is a process id, which could have passed to another process. */
function leaderLives(id: string): string {
  return `grep -q -s -F ${id} "/proc/$handle/cmdline"`
}

/** By their environment, which finds those too that have outlived the first, or left its session. */
function listMarked(id: string): string {
  return `grep -l -s -z -x -F LABHOST_JOB_ID=${id} /proc/[0-9]*/environ | cut -d / -f 3`
}

/** Succeeds if any of the job's processes lives. */
export function isAlive(id: string): string {
  return `{ ${leaderLives(id)} || [ -n "$(${listMarked(id)})" ]; }`
}

/** Asks them to end, and kills those that are left after 5 s. */
export function stopProcesses(id: string): string {
  return `session=$(${leaderLives(id)} && echo "$handle")
living() {
  { [ -z "$session" ] || ps -o pid=,stat= -s "$session" | awk '$2 !~ /Z/ { print $1 }'; ${listMarked(id)}; } | sort -u
}
kill -TERM $(living) 2>/dev/null
for _ in {1..50}; do [ -n "$(living)" ] || exit 0; sleep 0.1; done
kill -KILL $(living) 2>/dev/null; true`
}
