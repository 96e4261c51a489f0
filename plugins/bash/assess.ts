import type { Kernels } from 'labhost/plugins/kernel/contract'
import { escapeGlob } from '#lib/glob'
import { maskSecrets } from '#lib/masking'
import { clip } from '#lib/wording'
import { type Assessment, type Call, HostError, type Secrets, workspaceOf } from '#sdk'
import { findHazard } from './checks/hazards.ts'
import { findOrigins, findSecretName } from './checks/mentions.ts'
import { display } from './display.ts'
import { fileWrittenBy, isSubstitution, Script } from './script.ts'

/** Refuses what no rule may allow, and describes the rest for the rules. */
export async function assess(command: string, call: Call, secrets: Secrets, kernels: Kernels): Promise<Assessment> {
  const { session, egress } = call
  if (!command.trim() || command.includes('\0')) {
    throw new HostError('invalid_input', 'The command is empty, or holds a NUL character.')
  }
  const script = new Script(command)
  const secretName = findSecretName(script, workspaceOf(session))
  const hazard =
    findHazard(script) ??
    (secretName && `names a secret file, "${clip(maskSecrets(secretName), 200)}" (pass keys with host.credentials)`)
  if (hazard) throw new HostError('denied', `The command is refused, because it ${hazard}. No rule can allow that.`)
  for (const origin of findOrigins(script)) if (!(await isOwnServer(origin, call, kernels))) egress.check(origin)

  const target = display(command, script, (text) => secrets.mask(session, text))
  const aliases = script.invocations.flatMap(({ program, args, node }) => [
    // The space lets a rule for `rm *` catch `xargs rm`.
    `${program} ${args.join(' ')}`,
    [program, ...args].join(' '),
    [node.name, ...node.args].map((word) => word?.text).join(' '),
  ])
  const compound = isCompound(script)
  return {
    target,
    aliases: [...new Set([command, ...aliases])],
    compound,
    patterns: compound ? [] : prefixesOf(target),
  }
}

/** A kernel's loopback is its own, so a server that it runs there is none of the network rules' business. */
async function isOwnServer(origin: string, call: Call, kernels: Kernels): Promise<boolean> {
  const { hostname, port } = new URL(origin)
  if (!port || !['localhost', '127.0.0.1'].includes(hostname)) return false
  const server = await kernels.connectToServer(call, Number(port))
  server?.socket.destroy()
  return server?.isInOwnKernel ?? false
}

/** `echo *` was meant to cover neither a second command nor `echo x > file`. */
function isCompound({ nodes, invocations }: Script): boolean {
  const statements = nodes.filter(({ type }) => type === 'Statement' || type === 'Command')
  return (
    statements.length > 2 ||
    new Set(invocations.map(({ node }) => node)).size !== 1 ||
    nodes.some((node) => isSubstitution(node) || fileWrittenBy(node) !== undefined)
  )
}

/** `git log -3` gives `git log *` and `git *`. */
function prefixesOf(target: string): string[] {
  const [, program, subcommand] = /^([\w./+-]+) (?:([a-z][\w-]*) )?/.exec(target) ?? []
  if (!program) return []
  return [...(subcommand ? [`${program} ${subcommand}`] : []), program].map((prefix) => `${escapeGlob(prefix)} *`)
}
