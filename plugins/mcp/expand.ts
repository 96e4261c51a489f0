import { homedir } from 'node:os'
import { type Environment, HostError, type Secrets } from '#sdk'

const placeholder = /\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}/g
const secretReference = /secret:\/\/[\w.-]+/g
export const workspacePlaceholder = /\$\{workspaceFolder\}/

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`. */
export function expandVariables(text: string, env: Environment): string {
  const known: Environment = { userHome: env.HOME ?? homedir(), pathSeparator: '/', '/': '/', ...env }
  return text.replace(placeholder, (whole, name: string, fallback?: string) => {
    const value = (Object.hasOwn(known, name) && known[name]) || fallback
    if (value !== undefined) return value
    const remedy = name.startsWith('input:')
      ? 'Only an editor can ask for it: use secret://NAME'
      : 'Set that variable for labhost'
    throw new HostError('unavailable', `${whole} has no value. ${remedy}.`)
  })
}

/** Also fills in `secret://NAME`, wherever in the text it is. */
export function expandSecrets(text: string, env: Environment, secrets: Secrets): string {
  return expandVariables(text, env).replace(secretReference, (reference) => secrets.resolve(reference))
}
