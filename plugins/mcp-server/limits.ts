// The least that the usual clients take. Claude McpClientStatetop refuses a whole result over 1 MB. Codex cuts the middle
// out of text past 10,000 tokens, which it counts as four bytes each, so the parts of the text add up to less.
export const limits = {
  /** Claude Code allows 25,000 tokens, and a digit can be one. */
  textChars: 20_000,
  textBytes: 25_000,
  noticeBytes: 4000,
  fileBytes: 2000,
  approvals: 3,
  images: 8,
  /** In base64. */
  imageBytes: 900_000,
  /** Model APIs refuse a longer side, once a conversation holds many images. */
  imagePixels: 2000,
}

export function bytesAsJson(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value))
}

/** As many of the first items as fit. */
export function leading<Item>(items: Item[], maxBytes: number): Item[] {
  let room = maxBytes
  const end = items.findIndex((item) => {
    room -= bytesAsJson(item) + 1
    return room < 0
  })
  return end < 0 ? items : items.slice(0, end)
}
