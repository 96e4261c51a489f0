import { z } from '#sdk'

export const SandboxStatus = z.object({
  mode: z.enum(['auto', 'required', 'off']),
  kind: z.enum(['bubblewrap', 'seatbelt']).nullable().describe('Null when cells run with no sandbox.'),
  direct_network: z.boolean().describe("A cell has the machine's network, and not only the host's proxy."),
  reason: z.string().nullable().describe('Why there is no sandbox.'),
  remedy: z.string().optional().describe('What a person can do to get one.'),
})
export type SandboxStatus = z.output<typeof SandboxStatus>

/** Only a person's own code may run with no sandbox, unless the operator has said so. */
export function mayGoWithout({ mode }: SandboxStatus, isOwnCode: boolean): boolean {
  return mode === 'off' || (mode === 'auto' && isOwnCode)
}

/** What to tell a person who has no sandbox, and did not choose that. */
export function missingSandbox(status: SandboxStatus, isOwnCode: boolean): string {
  const { mode, reason, remedy } = status
  const why = `(${reason?.replace(/\.$/, '')}).\n${remedy ?? ''}`.trimEnd()
  if (mayGoWithout(status, isOwnCode)) return `There is no sandbox, so cells can do whatever this account can ${why}`
  if (mode === 'required') return `A sandbox is required, and there is none ${why}`
  return (
    `There is no sandbox, so an agent's cells are refused ${why}\n` +
    'Then start labhost again. Or set LABHOST_SANDBOX=off, which lets cells do whatever this account can.'
  )
}
