import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import type { Library } from './library.ts'
import type { Scope } from './methods.ts'
import { isUsableName, moduleOf, nameRule } from './names.ts'
import { bundledSource } from './sources/bundled.ts'

/** Refuses a change that this caller may not make, whatever the rules say. */
export function requireAuthority(library: Library, call: Call, name: string, scope: Scope): void {
  library.requireAllowed(call, name)
  if (library.settings.team) requireTeamRole(call, scope)
  if (!isUsableName(name))
    throw new HostError('invalid_input', `${JSON.stringify(clip(name, 100))} cannot name a skill. ${nameRule}.`)
  const reserved = bundledSource.names().find((each) => moduleOf(each) === moduleOf(name))
  if (reserved)
    throw new HostError('denied', `"${reserved}" is bundled, and read-only. Write a skill under another name.`)
}

/** Only a project's members can reach its sessions, so membership needs no check here. */
function requireTeamRole({ principal, caller }: Call, scope: Scope): void {
  if (principal.role === 'administrator') return
  if (caller.surface === 'http' && principal.kind === 'operator' && scope !== 'personal') return
  throw new HostError(
    'denied',
    'In team mode this change needs an administrator. A member can draft skills and change those of ' +
      'the project (scope="project"), but only over HTTP with an operator token.',
  )
}
