import type { SyntaxNode } from 'unbash'
import { orElse } from '#lib/or-else'
import { inlineScript, isSubstitution, Script } from '../script.ts'

/** How a command could exit with 0 although a part of it failed. Null if it could not. */
export function howFailureCanHide(command: string): string | null {
  const script = orElse(() => new Script(command))
  if (!script) return 'text that cannot be parsed'
  for (const invocation of script.invocations) {
    const { program } = invocation
    if (/^(?:eval|trap|exit|exec|setsid|find)$/.test(program)) return `"${program}"`
    if (`${program}${inlineScript(invocation) ?? ''}`.includes('$')) return 'a command that comes from a variable'
  }
  return script.nodes.map(hidingIn).find(Boolean) ?? (script.invocations.length === 0 ? 'no command at all' : null)
}

function hidingIn(node: SyntaxNode): string | null {
  if (isSubstitution(node)) return 'a substitution'
  switch (node.type) {
    case 'Script':
    case 'CompoundList':
      return node.commands.length > 1 ? 'commands joined by ";", "&" or a newline' : null
    case 'Statement':
      return node.background ? '"&"' : null
    case 'AndOr':
      return node.operators.includes('||') ? '"||"' : null
    case 'Pipeline':
      return node.commands.length > 1 ? 'a pipe' : null
    case 'Negation':
      return '"!"'
    default:
      return /^(?:If|For|ArithmeticFor|While|Select|Case|Function|Coproc)$/.test(node.type)
        ? 'a condition, loop or function'
        : null
  }
}
