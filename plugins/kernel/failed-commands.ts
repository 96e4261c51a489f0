import { maskSecrets } from '#lib/masking'
import { clip } from '#lib/wording'
import { type Notice, z } from '#sdk'

const Report = z.object({
  failed: z.array(z.object({ command: z.string(), status: z.int() })).max(100),
  count: z.int(),
})

/** What a kernel says of a cell's shell commands. A command is masked before it is cut, which could halve a secret. */
export function failedCommandNotices(report: unknown, mask: (text: string) => string): Notice[] {
  const { failed, count } = Report.parse(report)
  const messages = failed.map(({ command, status }) => {
    const ending = status < 0 ? `was ended by signal ${-status}` : `exited with status ${status}`
    return `A shell command ${ending}: ${clip(maskSecrets(mask(command)).trim(), 500)}`
  })
  if (count > failed.length) messages.push(`${count - failed.length} more shell commands failed.`)
  return messages.map((message) => ({ kind: 'command_failed', message }))
}
