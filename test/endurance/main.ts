import { randomInt } from 'node:crypto'
import { rmSync } from 'node:fs'
import { Command, InvalidArgumentError } from 'commander'
import { messageOf } from 'labhost'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { createSshd } from '../support/sshd-server.ts'
import type { Weighing } from './growth.ts'
import { type Check, type Ledger, promises } from './ledger.ts'
import { endure, type Plan } from './run.ts'
import { Site, scienceFixtures } from './site.ts'

const forms = {
  full: { sessions: 30, calls: 200_000, rounds: 10 },
  short: { sessions: 6, calls: 6000, rounds: 4 },
}
const faultsShown = 8

const { short, ...given } = new Command('npm run endurance --')
  .description('Works two hosts hard while killing their parts, and checks what they promise.')
  .option('--short', 'the form that CI runs')
  .option('--sessions <number>', `default: ${forms.full.sessions}`, atLeastTwo)
  .option('--calls <number>', `default: ${forms.full.calls}`, atLeastTwo)
  .option('--rounds <number>', `the host is killed once in each; default: ${forms.full.rounds}`, atLeastTwo)
  .option('--seed <text>', 'default: a random one')
  .parse()
  .opts<Partial<Plan> & { short?: boolean }>()
const plan = { ...forms[short ? 'short' : 'full'], seed: String(randomInt(1e6)), ...given }

const mirror = await startMirror(fixtureReplies(science, scienceFixtures))
const archive = await startMirror(({ url }) => ({ body: url.href.split('/').at(-1)?.repeat(1000) }))
const sshd = createSshd()
await sshd.setUp()
const site = new Site({ mirror: mirror.url, archive: archive.url, sshConfig: sshd.config })
process.once('exit', () => void sshd.stop())
// Exiting ends the hosts.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
console.log(`${plan.sessions} sessions, ${plan.calls} calls, seed ${plan.seed}, in ${site.root}\n`)
console.log('| Calls | Seconds | Heap, MiB | Resident, MiB | Descriptors |\n|---|---|---|---|---|')
const hasFinished = await endure(site, plan, printWeighing).then(
  () => true,
  (error) => console.log(`\nThe run could not go on: ${messageOf(error)}`),
)
await sshd.tearDown()
report(site.ledger, hasFinished ? 'ok' : 'unknown')
const hasPassed = hasFinished && site.ledger.faults.size === 0
if (hasPassed) rmSync(site.root, { recursive: true })
else console.log(`\nThe logs and the data folder are kept in ${site.root}.`)
process.exit(hasPassed ? 0 : 1)

function printWeighing({ calls, heapMiB, residentMiB, descriptors }: Weighing): void {
  const cells = [calls, process.uptime().toFixed(), heapMiB.toFixed(1), residentMiB.toFixed(), descriptors]
  console.log(`| ${cells.join(' | ')} |`)
}

function report({ counts, faults, slowestCallMs }: Ledger, ifNoFault: string): void {
  console.log()
  for (const [name, count] of Object.entries(counts)) console.log(`${String(count).padStart(8)} ${name}`)
  console.log(
    `\nIt took ${process.uptime().toFixed()} s, and the slowest call ${(slowestCallMs / 1000).toFixed(1)} s.\n`,
  )
  for (const [check, promise] of Object.entries(promises)) {
    const found = faults.get(check as Check) ?? []
    console.log(found.length === 0 ? ifNoFault.padEnd(8) + promise : `FAILED  ${promise} (${found.length})`)
    for (const fault of found.slice(0, faultsShown)) console.log(`          ${fault.slice(0, 600)}`)
  }
}

function atLeastTwo(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) < 2) throw new InvalidArgumentError('It must be a whole number, from 2.')
  return Number(text)
}
