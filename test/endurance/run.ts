import { type Cast, killChildren, killHost, until } from './chaos.ts'
import { growth, type Weighing, weigh } from './growth.ts'
import { leftovers } from './leftovers.ts'
import { runCommands, stallOn } from './neighbours.ts'
import { Random } from './random.ts'
import { Server } from './server.ts'
import type { Site } from './site.ts'
import { rareSteps } from './steps.ts'
import { checkStore, keptSessions } from './store.ts'
import { Worker } from './worker.ts'

export interface Plan {
  sessions: number
  calls: number
  rounds: number
  seed: string
}

/** What it finds goes into the site's ledger. */
export async function endure(site: Site, plan: Plan, onRound: (weighing: Weighing) => void): Promise<void> {
  const { ledger } = site
  const [steady, mortal] = [new Server(site, 'steady'), new Server(site, 'mortal')]
  const workers = Array.from(
    { length: plan.sessions },
    (_, index) =>
      new Worker(
        site,
        index % 2 === 0 ? steady : mortal,
        new Random(`${plan.seed}/${index}`),
        index === 2 || index === 3,
      ),
  )
  const cast: Cast = { site, steady, mortal, workers, random: new Random(plan.seed) }
  const witness = workers[0] as Worker
  await Promise.all(workers.map((worker) => worker.open()))
  const stalledReader = await stallOn(site, steady, witness.session)

  const weighings: Weighing[] = []
  for (let round = 1; round <= plan.rounds; round++) {
    await playRound(cast, round, (plan.calls * round) / plan.rounds)
    await replaceSessions(cast, workers.slice(Math.ceil(plan.sessions / 2)))
    await Promise.all(workers.map((worker) => worker.settle()))
    const weighing = await weigh(site, steady, witness.callOn(steady))
    weighings.push(weighing)
    onRound(weighing)
  }
  for (const fault of growth(weighings)) ledger.fault('level', fault)

  await takeOver(cast)
  await steady.stop('SIGTERM')
  // What a killed host leaves in the data folder is for the next start to remove.
  await runCommands(site, [['sessions']])
  stalledReader.destroy()
  for (const worker of workers) worker.close()
  for (const leftover of await leftovers(site, keptSessions(site))) ledger.fault('tidy', leftover)
  checkStore(site, new Map(workers.flatMap(({ answered }) => [...answered])))
  const isByChance = (name: string): boolean => name === 'calls cut off by a kill' || name === 'hosts sent SIGTERM'
  const never = Object.entries(ledger.counts).flatMap(([name, count]) => (count > 0 || isByChance(name) ? [] : name))
  if (never.length > 0) throw new Error(`It had no ${never.join(', no ')}, and so proves too little. Make more calls.`)
}

/** Everyone works until the run has made so many calls, and at some moment the mortal host goes. */
async function playRound(cast: Cast, round: number, calls: number): Promise<void> {
  const { site, workers, random } = cast
  const { ledger } = site
  const isOn = (): boolean => ledger.calls < calls
  const doom = ledger.calls + (0.1 + 0.7 * random.next()) * (calls - ledger.calls)
  await Promise.all([
    ...workers.map((worker, index) => worker.workWhile(isOn, index === round % 4 ? rareSteps : [])),
    killChildren(cast, isOn),
    until(() => ledger.calls >= doom).then(() => killHost(cast)),
    runCommands(site, [['canary', 'uniprot'], round % 2 === 1 ? ['gc'] : ['backup', site.backupDir]]),
  ])
}

/** Some sessions come and go, so that whatever a host keeps of one that has gone adds up. */
async function replaceSessions({ random }: Cast, workers: Worker[]): Promise<void> {
  const leaving = workers.filter(() => random.next() < 0.3)
  await Promise.all(leaving.map((worker) => worker.retire(worker.home).then(() => worker.open())))
}

/** The mortal host is killed once more, and the steady one has to answer for its sessions too. */
async function takeOver({ site: { ledger }, steady, mortal, workers }: Cast): Promise<void> {
  await mortal.stop('SIGKILL')
  ledger.counts['hosts killed']++
  ledger.counts['sessions taken over'] += workers.filter(({ home }) => home === mortal).length
  await Promise.all(workers.map((worker) => worker.retire(steady)))
}
