import { bytesAsJson, limits } from './limits.ts'

const tailShare = 0.3

interface Excerpt {
  text: string
  isCut: boolean
  /** Where the first part that was left out begins. */
  next_offset: number | null
}

/** With no offset, the start and the end of the text, since errors and results come last. With one, a page. */
export function excerpt(whole: string, offset: number | undefined, howToRead: (offset: number) => string): Excerpt {
  const start = boundary(whole, offset ?? 0)

  function cutTo(chars: number): Excerpt {
    if (whole.length - start <= chars) return { text: whole.slice(start), isCut: start > 0, next_offset: null }
    const kept = offset === undefined ? Math.round(chars * tailShare) : 0
    const [end, tail] = [boundary(whole, start + chars - kept), boundary(whole, whole.length - kept)]
    const gap = `\n[${tail - end} characters are left out here. Read on with ${howToRead(end)}]\n`
    return { text: whole.slice(start, end) + gap + whole.slice(tail), isCut: true, next_offset: end }
  }

  // A character takes up to six bytes in JSON.
  for (let chars = limits.textChars; ; chars = Math.floor(chars * 0.8)) {
    const page = cutTo(chars)
    if (bytesAsJson(page.text) <= limits.textBytes) return page
  }
}

/** Half a surrogate pair is not valid text. */
function boundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index
}
