const cursorUp = '\x1b[A'
/** How far back the cursor can go. */
const reachChars = 8000

/** Printed text, in which a carriage return starts its line again and the cursor can go up, as progress bars expect. */
export class StreamText {
  // Each string is short or only appended to, so that the cost of a chunk does not grow with the total.
  #outOfReach = ''
  #above = ''
  #line = ''
  /** Each of these lines begins with its break. */
  #below = ''
  #returned = false

  get length(): number {
    return this.#outOfReach.length + this.#above.length + this.#line.length + this.#below.length
  }

  append(chunk: string): void {
    for (const [index, part] of chunk.split(cursorUp).entries()) {
      if (index > 0) this.#moveUp()
      for (const piece of part.split(/(\r)/)) {
        if (piece === '\r') this.#returned = true
        else if (piece) this.#appendPlain(piece)
      }
    }
  }

  toString(): string {
    return this.#outOfReach + this.#above + this.#line + this.#below
  }

  #moveUp(): void {
    const start = this.#above.slice(0, -1).lastIndexOf('\n') + 1
    if (!this.#above || (start === 0 && this.#outOfReach) || this.#below.length > reachChars) return
    this.#below = `\n${this.#line}${this.#below}`
    this.#line = this.#above.slice(start, -1)
    this.#above = this.#above.slice(0, start)
  }

  #appendPlain(text: string): void {
    let rest = text
    for (let end = rest.indexOf('\n'); this.#below && end >= 0; end = rest.indexOf('\n')) {
      if (end > 0) this.#write(rest.slice(0, end))
      const [, next = ''] = this.#below.split('\n', 2)
      this.#above += `${this.#line}\n`
      this.#line = next
      this.#below = this.#below.slice(next.length + 1)
      this.#returned = true
      rest = rest.slice(end + 1)
    }
    if (rest) this.#write(rest)
  }

  #write(text: string): void {
    if (this.#returned) this.#line = text.startsWith('\n') ? `${this.#line}\r` : ''
    this.#returned = false
    const lineStart = text.lastIndexOf('\n') + 1
    if (lineStart > 0) {
      this.#above += this.#line + text.slice(0, lineStart)
      this.#line = ''
    }
    this.#line += text.slice(lineStart)
    if (this.#above.length < 2 * reachChars) return
    this.#outOfReach += this.#above.slice(0, -reachChars)
    this.#above = this.#above.slice(-reachChars)
  }
}
