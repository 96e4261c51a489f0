import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Result, Version } from '../../api/types.ts'
import { formatBytes, formatJson } from '../../format.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { HtmlFrame, Markup } from '../../outputs/html-frame.tsx'
import { Image, imageTypes } from '../../outputs/image.tsx'
import { Text } from '../../outputs/text.tsx'
import { Empty, WhenLoaded } from '../../ui/feedback.tsx'
import { fromBase64, pageBytes } from './bytes.ts'
import { delimiters, parseTable } from './rows.ts'

const limits = { textBytes: 500_000, rows: 100, columns: 50 }

export function Preview({ session, version }: { session: string; version: Version }): VNode {
  const { version_id, has_snapshot, size_bytes } = version
  const type = version.content_type.replace(/;.*/, '').toLowerCase()
  const isImage = imageTypes.includes(type)
  const isTooLarge = isImage && size_bytes > pageBytes
  const limit = isImage ? pageBytes : limits.textBytes
  const read = useLoad([version_id], () => host.view(session, 'artifact_read', { version_id, limit }), {
    isPaused: !has_snapshot || isTooLarge,
  })
  if (!has_snapshot) return <Empty title="No preview">Only the checksum of this version was recorded.</Empty>
  if (isTooLarge) return <Empty title="No preview">This image is too large. Download it to see it.</Empty>
  return (
    <WhenLoaded loaded={read}>
      {(page) =>
        isImage ? (
          <div class="card preview">
            <Image url={`data:${type};base64,${page.base64}`} label={page.filename} />
          </div>
        ) : (
          <TextPreview type={type} page={page} />
        )
      }
    </WhenLoaded>
  )
}

function TextPreview({ type, page }: { type: string; page: Result<'artifact_read'> }): VNode {
  const isCut = page.next_offset !== null
  const text = useMemo(() => decoded(page.base64, isCut), [page])
  const delimiter = delimiters[type]
  const table = useMemo(() => {
    if (!text || !delimiter) return undefined
    return parseTable(isCut ? text.slice(0, text.lastIndexOf('\n') + 1) || text : text, delimiter)
  }, [page, delimiter])
  if (text === '') return <Empty title="This file is empty" />
  if (text === undefined || text.includes('\0'))
    return <Empty title="No preview">This is not an image or UTF-8 text. Download it to open it.</Empty>
  if (table) return <TablePreview whole={table} isCut={isCut} />
  return (
    <>
      {delimiter && <p class="note warn">A quote opens a field and does not end it, so this is shown as text.</p>}
      <div class="card preview">
        {type === 'text/html' ? (
          <HtmlFrame html={text} />
        ) : type === 'text/markdown' ? (
          <Markup text={text} type={type} />
        ) : (
          <Text text={type === 'application/json' ? indented(text) : text} />
        )}
      </div>
      {isCut && <p class="small muted">This is only the first {formatBytes(limits.textBytes)}.</p>}
    </>
  )
}

/** Undefined unless it is UTF-8. */
function decoded(base64: string, isCut: boolean): string | undefined {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(fromBase64(base64), { stream: isCut })
  } catch {
    return undefined
  }
}

/** Only if nothing but the spacing changes: parsing would round a long integer. */
function indented(text: string): string {
  try {
    const value = JSON.parse(text)
    return JSON.stringify(value) === text.trim() ? formatJson(value) : text
  } catch {
    return text
  }
}

function TablePreview({ whole, isCut }: { whole: string[][]; isCut: boolean }): VNode {
  const rows = whole.slice(0, limits.rows)
  const isPart = isCut || whole.length > limits.rows || rows.some(({ length }) => length > limits.columns)
  return (
    <>
      <div class="card table preview data">
        <table>
          <tbody>
            {rows.map((row, position) => (
              <tr key={position}>
                {row.slice(0, limits.columns).map((field, column) => (
                  <td key={column}>{field}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {isPart && (
        <p class="small muted">
          This is only a part: at most {limits.rows} rows and {limits.columns} columns.
        </p>
      )}
    </>
  )
}
