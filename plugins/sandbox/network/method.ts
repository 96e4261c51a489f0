import { hostOf } from '#lib/addresses'
import { defineMethod, type Egress, type Guarded, HostError, z } from '#sdk'

export const connect = defineMethod({
  name: 'web_connect',
  summary: "Stands for a connection that a cell's own code opens, in rules and the audit. The host calls it for you.",
  input: z.strictObject({ origin: z.url({ protocol: /^(https?|ftp)$/ }).max(300) }),
  output: z.object({ connected: z.literal(true) }),
  policy: {
    effect: 'network',
    default: 'allow',
    group: ['web', 'network'],
    guarded: true,
    // The host does not see what passes through, so there is nothing that a replay could give again.
    taped: false,
    target: ({ origin }) => hostOf(origin),
  },
  quiet: true,
})

/** What the proxy gives as its caller's `via`: the work to do once the connection is permitted. */
export class Permitted {
  readonly open: (egress: Egress) => Promise<void>

  constructor(open: Permitted['open']) {
    this.open = open
  }
}

export const connectHandler: Guarded<typeof connect> = {
  guard({ origin }, { caller, egress, frame }) {
    if (!(caller.via instanceof Permitted))
      throw new HostError('invalid_input', 'Nothing needs to call web_connect. Use urllib, requests or curl in a cell.')
    // A parent that denies its child both ways to fetch means a connection of the child's own too.
    if (!caller.asHost && ['web_fetch', 'web_download'].every((name) => frame.policy.permissions[name] === 'deny'))
      throw new HostError('denied', 'This child agent may not use the web. Its parent can allow it web_fetch.')
    egress.check(origin)
    return { asksOnce: true }
  },
  async handle(_, { caller, egress }) {
    await (caller.via as Permitted).open(egress)
    return { connected: true }
  },
}
