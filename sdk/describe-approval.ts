import { inert } from '#lib/wording'
import type { Approval } from './approval.ts'

/** All that is being asked, with nothing cut and nothing that could redraw the terminal. */
export function describeApproval({ title, sub_agent, input }: Approval): string {
  const asker = sub_agent ? `The child agent "${sub_agent}" asks` : 'Approval is needed'
  const fields = Object.entries(input ?? {}).map(([name, value]) => `  ${name}: ${JSON.stringify(value)}`)
  return [`${asker}: ${title}`, ...fields].map(inert).join('\n')
}
