/** For work whose failure, of any kind, only means that there is no answer. */
export function orElse<Value, Fallback = undefined>(work: () => Value, fallback?: Fallback): Value | Fallback {
  try {
    return work()
  } catch {
    return fallback as Fallback
  }
}
