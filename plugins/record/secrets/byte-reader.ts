const pieceBytes = 2 ** 16

/** Lets a parser look at a stream, a small piece at a time, before it says how much it has used. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Uint8Array>
  #held: Buffer = Buffer.alloc(0)

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]()
  }

  /** The next bytes, which stay unread. They are fewer than `least` only at the end. */
  async peek(least = 1): Promise<Buffer> {
    while (this.#held.length < least) {
      const { done, value } = await this.#chunks.next()
      if (done) break
      this.#held = Buffer.concat([this.#held, value])
    }
    return this.#held.subarray(0, Math.max(least, pieceBytes))
  }

  async skip(length: number): Promise<void> {
    await this.peek(length)
    this.#held = this.#held.subarray(length)
  }

  async skipPast(byte: number): Promise<void> {
    for (let piece = await this.peek(); piece.length > 0; piece = await this.peek()) {
      const index = piece.indexOf(byte)
      await this.skip(index < 0 ? piece.length : index + 1)
      if (index >= 0) return
    }
  }
}
