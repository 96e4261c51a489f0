/** As `Map.prototype.getOrInsertComputed`, which Node 20 lacks. */
export function getOrSet<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  create: () => NoInfer<Value>,
): Value {
  const value = map.get(key) ?? create()
  map.set(key, value)
  return value
}
