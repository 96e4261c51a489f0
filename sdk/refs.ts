// References are matched by id, never by identity, so two copies of a contract file agree.

/** Something that exactly one plugin provides. */
export interface Service<Value = unknown> {
  readonly kind: 'service'
  readonly id: string
  readonly optional?: boolean
  /** Carries the type. It is never set. */
  readonly resolved?: Value
}

/** Something that many plugins contribute to. The plugin that needs it gets every contribution. */
export interface ExtensionPoint<Value = unknown> {
  readonly kind: 'extension point'
  readonly id: string
  /** Carries the type. It is never set. */
  readonly resolved?: readonly Contribution<Value>[]
}

export interface Contribution<Value = unknown> {
  readonly point: string
  /** Unique within the point. */
  readonly id: string
  /** The plugin that owns the point leaves this contribution unused until the flag is on. */
  readonly flag?: string
  /** It is no error if no loaded plugin uses the point. */
  readonly optional?: boolean
  readonly value: Value
}

export type Need = Service | ExtensionPoint

export type Resolved<N extends Need> = Required<N>['resolved']

export function defineService<Value>(id: string): Service<Value> {
  return { kind: 'service', id }
}

/** A service that may have no provider, or one that fails to start, in which case it resolves to `null`. */
export function optional<Value>(service: Service<Value>): Service<Value | null> {
  return { ...service, optional: true }
}

export function defineExtensionPoint<Value>(id: string): ExtensionPoint<Value> {
  return { kind: 'extension point', id }
}

export function contribute<Value>(
  point: ExtensionPoint<Value>,
  contribution: Omit<Contribution<Value>, 'point'>,
): Contribution<Value> {
  return { point: point.id, ...contribution }
}
