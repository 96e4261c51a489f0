import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import type { Notice } from '#sdk'
import type { DisplayContent } from '../cell-store.ts'
import { Output, type OutputChange } from '../contract.ts'
import type { MessageBody } from '../jupyter/wire.ts'
import type { Options } from '../options.ts'
import { Piece } from './output.ts'
import type { Spill } from './spill.ts'
import { StreamText } from './stream-text.ts'

type Stream = Extract<Output, { output_type: 'stream' }>
type Rich = Extract<Output, { data: unknown }>
type Failure = Extract<Output, { output_type: 'error' }>
type Entry = { name: Stream['name']; text: StreamText } | { output: Rich | Failure }

/** What is kept of text once there is too much: its size and its end, where the answer often is. */
interface Overflow {
  name: Stream['name']
  chars: number
  tail: string
}

const tailChars = 10_000
/** Charged for each output, so that a great many tiny ones are bounded too. */
const entryChars = 50

/** Turns a cell's iopub messages into notebook outputs, within the limits on their size. */
export class OutputCollector {
  readonly #limits: Pick<Options, 'maxTextChars' | 'maxRichChars'>
  readonly #spill: Spill
  readonly #onChange: (change: OutputChange) => void
  #entries: Entry[] = []
  #displays = new Map<string, { output: Rich; position: number }[]>()
  #textChars = 0
  #richChars = 0
  #overflow: Overflow | undefined
  #lateError: Failure | undefined
  #richCut = 0
  #clearOnNextOutput = false

  constructor(
    limits: Pick<Options, 'maxTextChars' | 'maxRichChars'>,
    spill: Spill,
    onChange: (change: OutputChange) => void,
  ) {
    this.#limits = limits
    this.#spill = spill
    this.#onChange = onChange
  }

  get truncated(): boolean {
    return this.#overflow !== undefined || this.#richCut > 0
  }

  add({ type, content }: MessageBody): void {
    if (type === 'labhost_piece') {
      const piece = Piece.safeParse(content).data
      if (piece) this.#spill.appendRich(piece.key, piece.mime, piece.text)
    } else if (type === 'clear_output') {
      if (content.wait) this.#clearOnNextOutput = true
      else this.#clear()
    } else {
      const output_type = type === 'update_display_data' ? 'display_data' : type
      const output = Output.safeParse({ metadata: {}, ...content, output_type }).data
      if (output) this.#addOutput(output, content, type === 'update_display_data')
    }
  }

  outputs(): Output[] {
    const kept = this.#entries.map(
      (entry): Output =>
        'output' in entry ? { ...entry.output } : { output_type: 'stream', name: entry.name, text: String(entry.text) },
    )
    return [...kept, ...this.ending()]
  }

  /** The outputs that follow the cut. They are known only when the cell ends. */
  ending(): Output[] {
    if (!this.#overflow) return []
    const { name, chars, tail } = this.#overflow
    const whole = tail.replace(/^[\udc00-\udfff]/, '')
    const gap = chars > whole.length ? `\n[… ${(chars - whole.length).toLocaleString('en')} characters cut …]\n` : ''
    return [{ output_type: 'stream', name, text: gap + whole }, ...(this.#lateError ? [this.#lateError] : [])]
  }

  notices(cellId: string): Notice[] {
    const { textFile, folder, problem } = this.#spill
    const messages = [
      this.#overflow &&
        `The printed text was cut after ${this.#limits.maxTextChars.toLocaleString('en')} characters. ` +
          `The whole is in ${textFile}, and kernel.output("${cellId}") reads it.`,
      this.#richCut > 0 && `${this.#richCut} rich output(s) did not fit in the cell, and were saved in ${folder}.`,
      this.truncated && problem && `Not all of the output could be saved: ${problem}.`,
    ]
    return messages.flatMap((message) => (message ? [{ kind: 'output_truncated', message }] : []))
  }

  displayPositions(): { display_id: string; position: number }[] {
    return [...this.#displays].flatMap(([display_id, shown]) => shown.map(({ position }) => ({ display_id, position })))
  }

  #addOutput(output: Output, content: MessageBody['content'], isUpdate: boolean): void {
    if (this.#clearOnNextOutput && !isUpdate) this.#clear()
    if (output.output_type === 'stream') this.#addText(output)
    else if (output.output_type === 'error') this.#addError(output)
    else this.#addRich(output, content, isUpdate)
  }

  #addText({ name, text }: Stream): void {
    const room = this.#overflow ? 0 : Math.max(0, this.#limits.maxTextChars - this.#textChars)
    const fitting = text.length <= room ? text : text.slice(0, room).replace(/[\ud800-\udbff]$/, '')
    if (fitting) {
      const stream = this.#openStream(name)
      const before = stream.length
      stream.append(fitting)
      this.#textChars += stream.length - before
      this.#onChange({ change: 'add', output: { output_type: 'stream', name, text: fitting } })
    }
    const rest = text.slice(fitting.length)
    if (!rest) return
    // Carriage returns may have freed some of the room.
    if (fitting.includes('\r') && this.#textChars < this.#limits.maxTextChars / 2) {
      this.#addText({ output_type: 'stream', name, text: rest })
    } else {
      this.#overflowText(name, rest)
    }
  }

  #openStream(name: Stream['name']): StreamText {
    const last = this.#entries.at(-1)
    if (last && 'name' in last && last.name === name) return last.text
    const text = new StreamText()
    this.#entries.push({ name, text })
    this.#textChars += entryChars
    return text
  }

  #overflowText(name: Stream['name'], text: string): void {
    if (!this.#overflow)
      this.#spill.appendText(this.#entries.map((entry) => ('text' in entry ? entry.text : '')).join(''))
    const { chars = 0, tail = '' } = this.#overflow ?? {}
    this.#overflow = { name, chars: chars + text.length, tail: (tail + text.slice(-tailChars)).slice(-tailChars) }
    this.#spill.appendText(text)
  }

  /** The last error is always kept, since it says why the cell failed. */
  #addError(output: Failure): void {
    if (!this.#overflow && this.#textChars < this.#limits.maxTextChars) {
      this.#textChars += sizeOf(output)
      this.#entries.push({ output })
      this.#onChange({ change: 'add', output })
      return
    }
    const displaced = this.#lateError ? `${this.#lateError.traceback.join('\n')}\n` : ''
    this.#overflowText(this.#overflow?.name ?? 'stderr', displaced)
    this.#lateError = output
  }

  #addRich(received: Rich, { transient, labhost_pieces }: MessageBody['content'], isUpdate: boolean): void {
    const id = (transient as { display_id?: unknown } | undefined)?.display_id
    const display_id = typeof id === 'string' ? id : undefined
    const shown = this.#displays.get(display_id ?? '') ?? []
    // An update takes the place of what it replaces, wherever that is shown.
    const copies = Math.max(1, shown.length + (isUpdate ? 0 : 1))
    const room = (this.#limits.maxRichChars - this.#richChars + sum(shown.map(({ output }) => sizeOf(output)))) / copies
    const fits = labhost_pieces === undefined && sizeOf(received) <= room
    const content = fits
      ? { data: received.data, metadata: received.metadata }
      : this.#setAside(received, labhost_pieces)
    if (!content) return

    if (display_id) {
      for (const { output } of shown) {
        this.#richChars -= sizeOf(output)
        this.#richChars += sizeOf(Object.assign(output, content))
      }
      this.#onChange({ change: 'update', display_id, ...content })
    }
    if (isUpdate) return
    const output = { ...received, ...content }
    if (display_id)
      this.#displays.set(display_id, shown).get(display_id)?.push({ output, position: this.#entries.length })
    this.#entries.push({ output })
    this.#richChars += sizeOf(output)
    this.#onChange({ change: 'add', output, display_id })
  }

  /** Moves an output to files, and returns a note to show in its place. */
  #setAside({ data }: Rich, sentInPieces: unknown): DisplayContent | undefined {
    this.#richCut++
    const key = sentInPieces === undefined ? newId('output') : asText(sentInPieces)
    if (sentInPieces === undefined) {
      for (const [mime, value] of Object.entries(data)) this.#spill.appendRich(key, mime, asText(value))
    }
    const files = this.#spill.finishRich(key)
    if (files.length === 0) return undefined
    const places = files.map(([mime, file]) => `[Too large to show. The whole ${clip(mime, 100)} is in ${file}]`)
    return {
      data: { 'text/plain': [clip(asText(data['text/plain'] ?? ''), 2000), ...places].join('\n') },
      metadata: {},
    }
  }

  #clear(): void {
    if (this.#overflow) this.#spill.discardText()
    this.#entries = []
    this.#displays = new Map()
    this.#textChars = this.#richChars = this.#richCut = 0
    this.#overflow = this.#lateError = undefined
    this.#clearOnNextOutput = false
    this.#onChange({ change: 'clear' })
  }
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

function sizeOf(output: Output): number {
  return entryChars + JSON.stringify(output).length
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}
