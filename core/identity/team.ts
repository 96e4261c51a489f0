import type { Principal } from '../../sdk/call.ts'
import { HostError } from '../../sdk/errors.ts'
import type { ParsedConfig } from '../config/schema.ts'

/** The person whose account runs the host. */
export const localUser = 'local'

export const localOperator: Principal = { user: localUser, role: 'administrator', kind: 'operator' }

export function requireOperator({ kind }: Principal, action: string): void {
  if (kind !== 'operator')
    throw new HostError('denied', `Only a person can ${action}, with an operator token. This is an agent token.`)
}

/** Who the users are, and what each can reach. With no team, there is only the local user. */
export class Team {
  readonly #users: Map<string, NonNullable<ParsedConfig['team']>['users'][string]>

  constructor(team: ParsedConfig['team']) {
    this.#users = new Map(Object.entries({ ...team?.users, [localUser]: { role: 'administrator', projects: [] } }))
  }

  get users(): string[] {
    return [...this.#users.keys()]
  }

  /** Null for someone who is not, or no longer, in the config. */
  principal(user: string, kind: Principal['kind']): Principal | null {
    const role = this.#users.get(user)?.role
    return role ? { user, role, kind } : null
  }

  defaultProject({ user }: Principal): string | undefined {
    return user === localUser ? undefined : (this.#users.get(user)?.projects[0] ?? personalProject(user))
  }

  isInProject({ user, role }: Principal, project: string): boolean {
    return (
      role === 'administrator' ||
      project === personalProject(user) ||
      (this.#users.get(user)?.projects.includes(project) ?? false)
    )
  }

  /** An administrator oversees everyone's sessions in person. Their agents do not. */
  reaches(principal: Principal, { user, project }: { user: string; project: string }): boolean {
    if (principal.role === 'administrator' && principal.kind === 'operator') return true
    return user === principal.user && this.isInProject(principal, project)
  }
}

function personalProject(user: string): string {
  return `~${user}`
}
