import { stripVTControlCharacters } from 'node:util'
import type { Output, OutputChange } from '../../plugins/kernel/contract.ts'
import { markdownOf } from '../../plugins/kernel/readable/outputs.ts'
import { hasFigure } from './figures.ts'

/** Shows a running cell's outputs as text. */
export class Terminal {
  /** Some display has been rewritten, so cells that were fetched earlier may be out of date. */
  sawUpdate = false
  readonly #results: NodeJS.WriteStream
  // A terminal cannot rewrite what it has shown, so only a display's last state is added.
  readonly #updates = new Map<string, Record<string, unknown>>()
  readonly #midLine = new Set<NodeJS.WriteStream>()

  constructor(results: NodeJS.WriteStream) {
    this.#results = results
  }

  show(change: OutputChange): void {
    if (change.change === 'update') {
      this.sawUpdate = true
      this.#updates.set(change.display_id, change.data)
    } else if (change.change === 'add') {
      this.#updates.delete(change.display_id ?? '')
      this.#showOutput(change.output)
    }
  }

  endCell(): void {
    for (const data of this.#updates.values()) this.#showBundle(data)
    this.#updates.clear()
    this.endLines()
  }

  /** What goes to a pipe or a file is the program's result, and stays as it was printed. */
  endLines(): void {
    for (const stream of this.#midLine) if (stream.isTTY || stream === process.stderr) this.#write(stream, '\n')
  }

  #showOutput(output: Output): void {
    if (output.output_type === 'stream') {
      this.#write(output.name === 'stdout' ? this.#results : process.stderr, output.text)
    } else if (output.output_type === 'error') {
      this.#showBlock(process.stderr, output.traceback.join('\n') || `${output.ename}: ${output.evalue}`)
    } else {
      this.#showBundle(output.data)
    }
  }

  #showBundle(data: Record<string, unknown>): void {
    const text = markdownOf(data) ?? data['text/plain']
    if (typeof text === 'string' && !hasFigure(data)) this.#showBlock(this.#results, text)
  }

  #showBlock(stream: NodeJS.WriteStream, text: string): void {
    this.endLines()
    if (this.#midLine.has(stream)) this.#write(stream, '\n')
    this.#write(stream, `${stream.isTTY && stream.hasColors() ? text : stripVTControlCharacters(text)}\n`)
  }

  #write(stream: NodeJS.WriteStream, text: string): void {
    stream.write(text)
    if (text.endsWith('\n')) this.#midLine.delete(stream)
    else if (text) this.#midLine.add(stream)
  }
}
