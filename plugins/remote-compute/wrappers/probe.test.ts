import { expect, test } from 'vitest'
import { probeCommand } from './probe.ts'

const probing = (given: object) => probeCommand({ script: '', verify_command: '', ...given })

test.each([
  [{ script: "/opt/it's here" }, `test -e '/opt/it'\\''s here'`],
  [{ verify_command: 'test -e "~/my fold"' }, `test -e "$HOME"/'my fold'`],
  [{ verify_command: 'which -x' }, "which -- '-x'"],
])('%j is one quoted command', (given, command) => {
  expect(probing(given)).toBe(command)
})

test.each([
  {},
  ...['a; b', 'a | b', '$(b)', '`b`', 'a\nb', 'a\0'].map((path) => ({ probe: { kind: 'path_exists', path } })),
  ...['true', 'test -e a b', 'which a && b', 'test -f a', 'which a\n'].map((verify_command) => ({ verify_command })),
  { verify_command: 'which a', probe: { kind: 'path_exists', path: 'a' } },
])('%j is no probe', (given) => {
  expect(() => probing(given)).toThrow(expect.objectContaining({ code: 'invalid_input' }))
})
