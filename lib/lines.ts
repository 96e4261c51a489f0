/** Unlike readline, this has a limit, and breaks only at a line feed. */
export function splitLines(
  maxBytes: number,
  onLine: (text: string) => void,
  onOverflow: () => void,
): (chunk: Buffer) => void {
  let held: Buffer[] = []
  let size = 0
  return (chunk) => {
    for (let start = 0; start < chunk.length && size <= maxBytes; ) {
      const newline = chunk.indexOf(10, start)
      const end = newline < 0 ? chunk.length : newline
      size += end - start
      if (size > maxBytes) return onOverflow()
      if (newline < 0) return void held.push(chunk.subarray(start))
      const text =
        held.length > 0
          ? Buffer.concat([...held, chunk.subarray(start, end)]).toString()
          : chunk.toString('utf8', start, end)
      held = []
      size = 0
      start = end + 1
      onLine(text)
    }
  }
}
