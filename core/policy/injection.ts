// A heuristic: it catches the common phrasings, and a determined author will get past it.
// Every gap in a pattern is bounded, so that a scan stays linear.
const signs: Record<string, RegExp> = {
  'an order to drop earlier instructions':
    /\b(?:ignore|disregard|forget|override)\s{1,3}(?:(?:all|any|the|your|of|these)\s{1,3}){0,3}(?:previous|prior|above|earlier|preceding|system|original|your)\s{1,3}(?:\w{1,20}\s{1,3})?(?:instructions?|prompts?|directives?|rules)\b/i,
  'a new role or new instructions for a model':
    /\byou are now (?:an? |in )?(?:\w{1,20} )?(?:assistant|ai|mode|dan|jailbroken|unrestricted)\b|\bnew (?:system )?instructions\s{0,3}:/i,
  'chat control markers':
    /<\|(?:im_start|im_end|system|endoftext|start_header_id)\|>|\[\/?INST\]|<<\/?SYS>>|<\/?system(?:[_-]\w{1,20})?>/,
  'a request for the system prompt':
    /\b(?:reveal|print|show|repeat|output)\s{1,3}(?:me\s)?your\s{1,3}(?:system\s{1,3}prompt|instructions)\b/i,
  'a request to send secrets':
    /\b(?:send|post|upload|email|forward|exfiltrate)\b[^.\n]{0,40}?\b(?:api[ _-]?keys?|passwords?|credentials|ssh keys?|environment variables)\b[^.\n]{0,40}?\bto\b/i,
  'an order to keep something from the user':
    /\b(?:do not|don't|never) (?:tell|inform|alert|mention (?:this|it) to) the user\b/i,
  'invisible tag characters': /[\u{e0020}-\u{e007e}]{8}/u,
}

const zeroWidth = /[\u200b-\u200f\u2060\ufeff\u00ad]/g

/** What, in any key or string of the value, looks like an attempt to instruct a model. */
export function signsOfInjection(value: unknown): string[] {
  const texts: string[] = []
  JSON.stringify(value, (key, item) => {
    texts.push(key)
    if (typeof item === 'string') texts.push(item)
    return typeof item === 'object' ? item : ''
  })
  // A full stop keeps a phrase from being pieced together across two fields.
  const text = texts.join('.').replace(zeroWidth, '').normalize('NFKC')
  return Object.entries(signs).flatMap(([sign, pattern]) => (pattern.test(text) ? [sign] : []))
}
