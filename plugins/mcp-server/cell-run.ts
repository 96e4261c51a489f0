import type { CallToolResult, ImageContent } from '@modelcontextprotocol/server'
import { type Cell, isFinished, type Output } from 'labhost/plugins/kernel/contract'
import { clip } from '#lib/wording'
import type { Approval, Notice, SessionHandle } from '#sdk'
import { excerpt } from './excerpt.ts'
import { bytesAsJson, leading, limits } from './limits.ts'
import { getCellHint, type Operation, type Page, type Unfinished } from './operation.ts'
import { imagesOf, plain, textOf } from './outputs.ts'
import { fitNotices } from './replies.ts'

export class CellRun implements Operation {
  readonly id: string
  readonly session: SessionHandle
  #cell: Cell

  constructor(session: SessionHandle, cell: Cell) {
    this.id = cell.cell_id
    this.session = session
    this.#cell = cell
  }

  async advance(wait: number): Promise<boolean> {
    if (!isFinished(this.#cell.status)) {
      this.#cell = await this.session.call('kernel.result', { cell_id: this.id, wait })
    }
    return isFinished(this.#cell.status)
  }

  /** A child agent asks under a cell of its own, for which this one may be waiting. */
  waitsFor({ action_id, sub_agent }: Approval): boolean {
    return action_id === this.id || sub_agent !== null
  }

  progress(): string {
    const { status, outputs, notices } = this.#cell
    if (status === 'queued') return [status, ...notices.slice(0, 1).map(({ message }) => message)].join(': ')
    const latest = textOf(outputs.slice(-1).map(plain))
      .slice(-1000)
      .trim()
      .split(/[\r\n]/)
      .at(-1)
    return latest ? `${status}: ${clip(latest, 200)}` : status
  }

  stop(): Promise<unknown> {
    return this.session.call('kernel.interrupt', { cell_id: this.id })
  }

  /** Some clients show a model only the content, and some only the structured content, so each is complete. */
  async reply(page: Page, unfinished?: Unfinished): Promise<CallToolResult> {
    const cell = this.#cell
    const outputs = cell.outputs.map(plain)
    const { text, isCut, next_offset } = excerpt(textOf(outputs), page.offset, (offset) =>
      getCellHint(this, { offset }),
    )
    const isLaterText = Boolean(page.offset) && !page.first_image
    const { images, remarks } = await this.#images(isLaterText ? [] : imagesOf(cell.outputs), page.first_image ?? 0)
    const files = leading(cell.files_written, limits.fileBytes)
    const readWhole = `call ${JSON.stringify({ method: 'kernel.result', input: { cell_id: this.id }, session: this.session.id })}`
    const notices = [
      ...fitNotices(cell.notices, readWhole),
      ...remarks,
      ...(files.length < cell.files_written.length ? [moreFiles(cell.files_written.length, readWhole)] : []),
      ...(unfinished?.notices ?? []),
    ]
    const status = unfinished?.approvals.length && cell.status === 'running' ? 'awaiting_approval' : cell.status
    const lines = [
      `status: ${status} (cell_id ${this.id}, session ${this.session.id})`,
      ...notices.map(({ message }) => `notice: ${message}`),
      ...(files.length > 0 ? [`files written: ${files.join(', ')}`] : []),
      ...(text ? ['', text] : []),
    ]
    const content = [{ type: 'text' as const, text: lines.join('\n') }, ...images]
    const facts = {
      ...cell,
      session: this.session.id,
      status,
      outputs: isCut || bytesAsJson(outputs) > limits.textBytes ? cutOutputs(text, outputs) : outputs,
      files_written: files,
      truncated: cell.truncated || isCut || notices.some(({ kind }) => kind.endsWith('_left_out')),
      next_offset,
      notices,
      approvals: unfinished?.approvals ?? [],
    }
    // Given structured content, Codex and Claude Code drop all else, and their models would see no image.
    return images.length > 0 ? { content, _meta: { 'labhost/cell': facts } } : { content, structuredContent: facts }
  }

  async #images(all: (Buffer | string)[], first: number): Promise<{ images: ImageContent[]; remarks: Notice[] }> {
    const next = first + limits.images
    const wanted = all.slice(first, next)
    const fitted =
      wanted.length > 0 ? await (await import('./images.ts')).fitImages(wanted, (name) => this.#readImage(name)) : []
    const remarks = fitted.flatMap(({ image, remark }, index): Notice[] => {
      const message = `Image ${first + index + 1} of ${all.length} ${remark}.`
      return remark ? [{ kind: image ? 'image_scaled' : 'images_left_out', message }] : []
    })
    if (all.length > next) {
      const message = `There are ${all.length - next} more images: ${getCellHint(this, { first_image: next })}`
      remarks.push({ kind: 'images_left_out', message })
    }
    return { images: fitted.flatMap(({ image }) => image ?? []), remarks }
  }

  async #readImage(name: string): Promise<Buffer> {
    const { base64 } = await this.session.call<{ base64: string }>('kernel.image', { cell_id: this.id, name })
    return Buffer.from(base64, 'base64')
  }
}

function moreFiles(count: number, howToRead: string): Notice {
  return { kind: 'files_left_out', message: `The cell wrote ${count} files. For all their names: ${howToRead}` }
}

/** The excerpt as one stream, and what the cell failed with. */
function cutOutputs(text: string, outputs: Output[]): Output[] {
  const error = outputs.findLast((output) => output.output_type === 'error')
  const brief = error
    ? [{ ...error, ename: clip(error.ename, 100), evalue: clip(error.evalue, 300), traceback: [] }]
    : []
  return [{ output_type: 'stream', name: 'stdout', text }, ...brief]
}
