import { parseJson, quoteBigInts, stringifyJson, unquoteBigInts } from '#lib/json'

// The SDK parses and writes JSON itself, so a large integer stays quoted from the channel's edge to here.

export function toSdk<Value>(value: Value): Value {
  return JSON.parse(quoteBigInts(stringifyJson(value)))
}

export function fromSdk<Value>(value: Value): Value {
  const quoted = JSON.stringify(value)
  const text = unquoteBigInts(quoted)
  return text === quoted ? value : (parseJson(text) as Value)
}
