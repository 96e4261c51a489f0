import { HostError, messageOf } from 'labhost'
import { strayFiles } from './leftovers.ts'
import { CutOff, Line, NeverEnded } from './line.ts'
import type { Random } from './random.ts'
import type { Server, Victim } from './server.ts'
import type { Site } from './site.ts'
import { type Call, CellCutShort, cell, deck, mcpCall, type Receipt, type Step } from './steps.ts'

/** An agent with a session of its own, which holds its host to all that the host acknowledges. */
export class Worker {
  readonly home: Server
  readonly isRemote: boolean
  session = ''
  /** For each session that it has had, the calls that were answered with a result. */
  readonly answered = new Map<string, number>()
  readonly #site: Site
  readonly #random: Random
  readonly #line: Line
  #receipts: [step: string, Receipt][] = []
  #steps = 0

  constructor(site: Site, home: Server, random: Random, isRemote: boolean) {
    this.isRemote = isRemote
    this.#site = site
    this.home = home
    this.#random = random
    this.#line = new Line(site)
  }

  async open(): Promise<void> {
    const request = this.isRemote ? { target: 'box' } : {}
    this.session = (await this.#line.send<{ id: string }>(this.home, 'POST', '/v1/sessions', request)).id
    // Until then it has no folder there, and a call on a file is rightly refused.
    if (this.isRemote) await this.callOn(this.home)('kernel.allocate')
  }

  async workWhile(isOn: () => boolean, first: Step[]): Promise<void> {
    for (const step of first) await this.#take(step)
    while (isOn()) await this.#take(this.#random.pick(deck) as Step)
  }

  /** Leaves the session with a live kernel, and its host with a live MCP server. */
  async settle(): Promise<void> {
    await this.#take(cell)
    await this.#take(mcpCall)
  }

  /** Checks every receipt through this host, which takes the session over if need be, and deletes the session. */
  async retire(server: Server): Promise<void> {
    const { ledger, dataDir } = this.#site
    const call = this.callOn(server)
    for (const [step, receipt] of this.#receipts.splice(0)) {
      ledger.counts['receipts checked']++
      await receipt(call).catch((error) => {
        ledger.fault(error instanceof NeverEnded ? 'ended' : 'kept', `${this.session}, ${step}: ${messageOf(error)}`)
      })
    }
    // Deleting the session would destroy the evidence.
    for (const file of strayFiles(dataDir, this.session)) ledger.fault('tidy', file)
    await this.#line.send(server, 'DELETE', `/v1/sessions/${this.session}`)
  }

  callOn(server: Server): Call {
    return async <Result>(method: string, input: object = {}) => {
      const path = `/v1/sessions/${this.session}/call/${method}`
      const { result } = await this.#line.send<{ result: Result }>(server, 'POST', path, input)
      this.answered.set(this.session, (this.answered.get(this.session) ?? 0) + 1)
      return result
    }
  }

  close(): void {
    this.#line.close()
  }

  async #take({ name, needs, take }: Step): Promise<void> {
    const { ledger } = this.#site
    const call = this.callOn(this.home)
    await this.home.url
    const began = performance.now()
    try {
      await take({
        word: `${this.session}_${this.#steps++}_`,
        keep: (receipt) => this.#receipts.push([name, receipt]),
        call(method, input) {
          ledger.counts['calls over HTTP']++
          return call(method, input)
        },
        count(what, times = 1) {
          ledger.counts[what] += times
        },
        archive: this.#site.archive,
      })
      if (this.isRemote) ledger.counts['steps on a target']++
    } catch (error) {
      const culprit = whoseDeathExplains(error, needs)
      const culprits: Victim[] = culprit ? [culprit, ...(this.isRemote ? (['ssh'] as const) : [])] : []
      if (culprits.some((each) => this.home.wasStruck(each, began))) ledger.counts['calls cut off by a kill']++
      else
        ledger.fault(
          error instanceof NeverEnded ? 'ended' : 'explained',
          `${this.session}, ${name}: ${messageOf(error)}`,
        )
    }
  }
}

/** No kill excuses a wrong answer, or an error other than those that mean "it has gone". */
function whoseDeathExplains(error: unknown, needs: Victim): Victim | undefined {
  if (error instanceof CutOff) return 'host'
  const isGone = error instanceof HostError && ['unavailable', 'upstream_error'].includes(error.code)
  return isGone || error instanceof CellCutShort ? needs : undefined
}
