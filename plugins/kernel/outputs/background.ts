import type { Notice } from '#sdk'
import type { MessageBody } from '../jupyter/wire.ts'

const maxChars = 200_000

export function isOutput({ type }: MessageBody): boolean {
  return ['stream', 'display_data', 'update_display_data', 'error'].includes(type)
}

/** What background threads show between cells. It waits for the next cell. */
export class BackgroundOutput {
  #messages: MessageBody[] = []
  #chars = 0

  add({ type, content }: MessageBody): void {
    this.#chars += JSON.stringify({ type, content }).length
    if (this.#chars <= maxChars) this.#messages.push({ type, content })
  }

  moveTo(cell: { notice(notice: Notice): void; receive(message: MessageBody): void }): void {
    if (this.#chars === 0) return
    const cut = this.#chars > maxChars ? ' There was too much to keep it all.' : ''
    cell.notice({
      kind: 'background_output',
      message: `The first output here came from a background thread, before this cell began.${cut}`,
    })
    for (const message of this.#messages.splice(0)) cell.receive(message)
    this.#chars = 0
  }
}
