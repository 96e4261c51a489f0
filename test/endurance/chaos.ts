import { setTimeout as sleep } from 'node:timers/promises'
import { kill, type Process } from './processes.ts'
import type { Random } from './random.ts'
import type { Server } from './server.ts'
import { mcpServerScript, type Site } from './site.ts'
import type { Worker } from './worker.ts'

/** Counted in calls, so that a slow machine gets as many kills as a fast one. */
const callsBetweenKills = 500

// The sandbox's own processes have these words among their arguments, but not as the first.
const isKernel = ({ command }: Process): boolean => /^\S+ -c """Starts ipykernel /.test(command)

const kernel = { victim: 'kernel', count: 'kernels killed', is: isKernel } as const
const mcp = {
  victim: 'mcp',
  count: 'MCP servers killed',
  is: ({ command }: Process) => command.includes(mcpServerScript),
} as const
const remote = { victim: 'kernel', count: 'kernels killed on a target', is: isKernel } as const
const ssh = {
  victim: 'ssh',
  count: 'ssh connections killed',
  is: ({ command }: Process) => /^\S*ssh /.test(command),
} as const
const turns = [kernel, mcp, remote, ssh, kernel, kernel, mcp, kernel]

export interface Cast {
  site: Site
  /** Never killed, so that its growth can be measured. */
  steady: Server
  mortal: Server
  workers: Worker[]
  random: Random
}

/** Kills kernels, MCP servers and ssh connections, of either host, in turn. */
export async function killChildren({ site, steady, mortal, random }: Cast, isOn: () => boolean): Promise<void> {
  const { ledger, family } = site
  while (isOn()) {
    const due = ledger.calls + random.next() * 2 * callsBetweenKills
    await until(() => ledger.calls >= due || !isOn())
    if (!isOn()) return
    const kills = [...new Set(turns)].reduce((sum, { count }) => sum + ledger.counts[count], 0)
    const prey = turns[kills % turns.length] ?? kernel
    const server = random.next() < 0.5 ? steady : mortal
    const candidates = prey === remote ? await family.naming(site.targetDir) : await family.under(server.pid)
    const target = random.pick(candidates.filter(prey.is))
    for (const struck of prey === remote ? [steady, mortal] : [server]) struck.noteBlow(prey.victim)
    if (target && kill(target)) ledger.counts[prey.count]++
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
