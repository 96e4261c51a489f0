import { Countdown } from '#lib/countdown'
import { type CellStatus, isFinished } from './contract.ts'
import type { Reply } from './jupyter/client.ts'
import type { Kernel } from './kernel.ts'
import type { LiveCell } from './live-cell.ts'

const showsOldError = /^%tb\b/m

/** One cell's turn in a kernel: its deadline, its interruption and the status that it ends with. */
export class Execution {
  readonly cell: LiveCell
  readonly #kernel: Kernel
  readonly #graceSeconds: number
  #stoppedAs: 'timeout' | 'interrupted' | undefined
  #deadline?: Countdown
  #waits = 0
  #isOver = false
  #grace?: NodeJS.Timeout

  constructor(cell: LiveCell, kernel: Kernel, graceSeconds: number) {
    this.cell = cell
    this.#kernel = kernel
    this.#graceSeconds = graceSeconds
  }

  async run(timeout: number | undefined): Promise<CellStatus> {
    const { cell } = this
    cell.generation = this.#kernel.generation
    // Stored before it is sent, so that a cell that may have run is never missing from the record.
    cell.moveTo('running')
    if (timeout) this.#deadline = new Countdown(timeout, () => this.stop('timeout'))
    const logBefore = this.#kernel.log()
    let showedError = false
    const reply = await this.#kernel.client.execute(cell.code, false, (message) => {
      showedError ||= message.type === 'error'
      cell.receive(message)
      if (message.type === 'execute_input' && this.#stoppedAs) this.#interrupt()
    })
    this.#deadline?.cancel()
    clearTimeout(this.#grace)
    this.#isOver = true

    this.#showPages(reply)
    await cell.flushOutput()
    if (reply === null && this.#kernel.endedBecause) {
      if (this.#kernel.log() !== logBefore) cell.noticeLastOutput(this.#kernel.log())
      return 'kernel_restarted'
    }
    if (this.#stoppedAs === 'timeout') {
      cell.notice({ kind: 'timeout', message: `The cell was interrupted after ${timeout} s. Variables are kept.` })
    }
    if (this.#stoppedAs || reply?.status !== 'ok') return this.#stoppedAs ?? 'error'
    if (!showedError || showsOldError.test(cell.code)) return 'ok'
    cell.notice({ kind: 'error_shown', message: 'The code ran to its end, but it showed an exception, so it failed.' })
    return 'error'
  }

  /** One of the cell's calls waits for a person, until the returned function runs. */
  awaitApproval(): () => void {
    const resume = this.#deadline?.pause()
    const moveTo = (status: CellStatus): void => void (isFinished(this.cell.status) || this.cell.moveTo(status))
    if (this.#waits++ === 0) moveTo('awaiting_approval')
    return () => {
      resume?.()
      if (--this.#waits === 0) moveTo('running')
    }
  }

  stop(as: 'timeout' | 'interrupted'): void {
    if (this.#isOver) return
    this.#stoppedAs ??= as
    // The kernel ignores an interrupt that comes before it has begun on the code.
    if (this.cell.begun) this.#interrupt()
    const why = `a cell ${as === 'timeout' ? 'timed out' : 'was interrupted'} and did not stop within ${this.#graceSeconds} s`
    this.#grace ??= setTimeout(() => void this.#kernel.kill(why), this.#graceSeconds * 1000)
  }

  #interrupt(): void {
    this.#kernel.client.interrupt()
    // Later, so that the main thread meets its KeyboardInterrupt before a cancelled call's error.
    setTimeout(() => void (isFinished(this.cell.status) || this.#kernel.bridge.cancelCalls()), 200).unref()
  }

  /** `name?` answers in a payload for a pager, which a caller would otherwise never see. */
  #showPages(reply: Reply): void {
    for (const item of Array.isArray(reply?.payload) ? reply.payload : []) {
      if (item?.source === 'page')
        this.cell.receive({ type: 'display_data', parentId: undefined, content: { data: item.data } })
    }
  }
}
