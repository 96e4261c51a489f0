import { z } from '#sdk'

/** Bash cannot hold a NUL. */
export function shellText(maxLength: number): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .refine((text) => !text.includes('\0'), 'expected text with no NUL in it')
}

/** One shell word that stands for exactly this text. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`
}

/** A remote path as a shell word. One that is relative, or starts with `~/`, is in the remote home. */
export function quotePath(path: string): string {
  return path.startsWith('/') ? quote(path) : `"$HOME"/${quote(path.replace(/^~(\/|$)/, ''))}`
}
