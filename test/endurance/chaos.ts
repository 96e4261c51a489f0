import { setTimeout as sleep } from 'node:timers/promises'
import { kill, type Process } from './processes.ts'
import type { Random } from './random.ts'
import type { Server } from './server.ts'
import { mcpServerScript, type Site } from './site.ts'
import type { Worker } from './worker.ts'

/** Counted in calls, so that a slow machine gets as many kills as a fast one. */
const callsBetweenKills = 500

const prey = {
  // The sandbox's own processes have these words among their arguments, but not as the first.
  kernel: { count: 'kernels killed', is: ({ command }: Process) => /^\S+ -c """Starts ipykernel /.test(command) },
  mcp: { count: 'MCP servers killed', is: ({ command }: Process) => command.includes(mcpServerScript) },
} as const

export interface Cast {
  site: Site
  /** Never killed, so that its growth can be measured. */
  steady: Server
  mortal: Server
  workers: Worker[]
  random: Random
}

/** Kills kernels and MCP servers, of either host, in turn. */
export async function killChildren({ site, steady, mortal, random }: Cast, isOn: () => boolean): Promise<void> {
  const { ledger, family } = site
  while (isOn()) {
    const due = ledger.calls + random.next() * 2 * callsBetweenKills
    await until(() => ledger.calls >= due || !isOn())
    if (!isOn()) return
    const victim = ledger.counts['kernels killed'] <= 2 * ledger.counts['MCP servers killed'] ? 'kernel' : 'mcp'
    const server = random.next() < 0.5 ? steady : mortal
    const target = random.pick((await family.under(server.pid)).filter(prey[victim].is))
    server.noteBlow(victim)
    if (target && kill(target)) ledger.counts[prey[victim].count]++
  }
}

/** Ends the mortal host in the middle of its work. Every fourth time it is asked to, and not killed. */
export async function killHost({ site: { ledger }, mortal }: Cast): Promise<void> {
  const isPolite = (ledger.counts['hosts killed'] + ledger.counts['hosts sent SIGTERM']) % 4 === 1
  await mortal.url
  await mortal.replace(isPolite ? 'SIGTERM' : 'SIGKILL')
  ledger.counts[isPolite ? 'hosts sent SIGTERM' : 'hosts killed']++
}

export async function until(isDue: () => boolean): Promise<void> {
  while (!isDue()) await sleep(10)
}
