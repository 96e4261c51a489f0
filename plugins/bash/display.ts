import { createHmac, randomBytes } from 'node:crypto'
import { maskSecrets } from '#lib/masking'
import { orElse } from '#lib/or-else'
import { HostError } from '#sdk'
import { type Invocation, isSubstitution, Script } from './script.ts'

const secretAssignment = /(?:key|token|secret|passw(?:or)?d|credential)[\w-]{0,80}["']?[ \t]{0,4}=(?!=)/gi
const plainValue = /[ \t]{0,4}(["']?)[\w.~+/=:@%!#^*-]+\1(?![^\s;&|,)"'])/y
/** It reads as `=`, but the host's general masking, which knows no shell, leaves what follows alone. */
const openEquals = '＝'
/** The place of a URL's password, holding what may be code. */
const codeAsPassword = /(:\/\/[^\s/:@]{0,200}:[^\s/@"'`(;]{0,200}["'`(;][^\s/@]{0,200})@/g
const openAt = '＠'
const invisible = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu
const sealMark = ' # masked:'
// Keyed, since the plain digest of a command would let anyone test guesses at its password.
const sealKey = randomBytes(32)

/**
 * The command as rules and approvers see it: secrets masked, and all code in view.
 * Masking makes different commands look alike, so one that it changes ends in a seal of the real text.
 */
export function display(command: string, script: Script, maskKnown: (text: string) => string): string {
  const exposed = withAssignmentsMasked(command, script).replace(codeAsPassword, `$1${openAt}`)
  const masked = maskSecrets(maskKnown(exposed))
  if (masked !== command && !hasSameOutline(script, masked.replaceAll(openEquals, '=').replaceAll(openAt, '@'))) {
    throw new HostError(
      'denied',
      'The command is refused, because masking what looks like a secret in it would hide code from whoever approves it. Pass the secret in a variable.',
    )
  }
  const shown = masked.replace(invisible, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
  if (shown === command && !command.includes(sealMark)) return command
  return shown + sealMark + createHmac('sha256', sealKey).update(command).digest('hex').slice(0, 32)
}

/** `key=os.system(…)` looks like a secret too, so only plain values and the shell's own literals are masked. */
function withAssignmentsMasked(command: string, script: Script): string {
  const literalEnds = new Map<number, number>()
  for (const node of script.invocations.some(runsVariable) ? [] : script.ownNodes) {
    const isSetting = node.type === 'Assignment' || (node.type === 'Word' && /^--[\w-]+=/.test(node.text))
    if (isSetting && script.within(node).length === 0) literalEnds.set(node.pos + node.text.indexOf('=') + 1, node.end)
  }
  let result = ''
  let copied = 0
  for (const { index, 0: name } of command.matchAll(secretAssignment)) {
    if (index < copied) continue
    const start = index + name.length
    plainValue.lastIndex = start
    const end = literalEnds.get(start) ?? (plainValue.test(command) ? plainValue.lastIndex : start)
    result += command.slice(copied, start - 1) + openEquals + command.slice(start, end).replace(/\S.*/s, '[redacted]')
    copied = end
  }
  return result + command.slice(copied)
}

/** Then a literal may be code after all, as in `python -c "$KEY"`. */
function runsVariable({ program, node: { name, args } }: Invocation): boolean {
  const code = args.filter((_, index) => /^-[ce]$/.test(args[index - 1]?.text ?? ''))
  return program === 'eval' || [name, ...code].some((word) => word?.text.includes('$'))
}

function hasSameOutline(script: Script, text: string): boolean {
  const outline = ({ invocations, nodes }: Script): string =>
    JSON.stringify([
      invocations.map(({ program, args }) => [program, args.length]),
      nodes.filter((node) => isSubstitution(node) || node.type === 'Redirect').length,
    ])
  return orElse(() => outline(new Script(text)) === outline(script), false)
}
