export const promises = {
  kept: 'Nothing acknowledged is lost',
  ended: 'Every call ends',
  explained: 'Nothing fails, unless by a kill',
  unlocked: 'No lock errors',
  stopped: 'SIGTERM stops a host cleanly',
  tidy: 'No process, socket or temporary file is left',
  level: 'Memory and descriptors level off',
} as const
export type Check = keyof typeof promises

const lockError = /SQLITE_(BUSY|LOCKED)|database (table )?is locked/

/** What happened in a run, and which promises it broke. */
export class Ledger {
  readonly counts = {
    'calls over HTTP': 0,
    'calls from cells': 0,
    'calls cut off by a kill': 0,
    'receipts checked': 0,
    'cells in R': 0,
    restores: 0,
    'downloads through the proxy': 0,
    'steps on a target': 0,
    'kernels killed': 0,
    'kernels killed on a target': 0,
    'ssh connections killed': 0,
    'MCP servers killed': 0,
    'hosts killed': 0,
    'hosts sent SIGTERM': 0,
    'sessions taken over': 0,
    'commands run beside the hosts': 0,
  }
  readonly faults = new Map<Check, string[]>()
  slowestCallMs = 0

  get calls(): number {
    return this.counts['calls over HTTP'] + this.counts['calls from cells']
  }

  fault(check: Check, what: string): void {
    const broken = lockError.test(what) ? 'unlocked' : check
    const faults = this.faults.get(broken) ?? []
    this.faults.set(broken, faults)
    faults.push(what)
  }

  /** Every line of a log must be JSON, and none may be an error. */
  readLog(source: string, line: string): void {
    if (!/^\{"time":"[^"]+","level":"(info|warn)",.*\}$/.test(line) || lockError.test(line))
      this.fault('explained', `${source} logged: ${line}`)
  }
}
