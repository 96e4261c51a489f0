import { parse as parseJsonc } from 'jsonc-parser'
import { parse as parseToml } from 'smol-toml'
import { expect, test } from 'vitest'
import { withJsonEntry, withTomlEntry } from './edit.ts'

const entry = { command: '/a "b"\\node', args: ['mcp'], env_vars: ['A'] }
const inToml = (text: string) => withTomlEntry(text, ['mcp_servers', 'labhost'], entry)
const inJson = (text: string) => withJsonEntry(text, ['servers', 'labhost'], entry)

test.each([
  '',
  'model = "x"',
  '# mine\r\nmodel = "x"\r\n',
  '\uFEFF[mcp_servers.other] # kept\nargs = [\n  ["a"],\n]\n',
])('the TOML %j is added to, once', (text) => {
  const edited = inToml(text)
  expect(edited.startsWith(text)).toBe(true)
  expect(parseToml(edited.replace('\uFEFF', '')).mcp_servers.labhost).toEqual(entry)
  expect(inToml(edited)).toBe(edited)
})

test("an earlier TOML entry is replaced where it stands, and keeps the user's own keys", () => {
  const [head, tail] = ['a = 1\n\n# ours\n', '# about the next\n[mcp_servers.labhost2]\ncommand = "x"\n']
  const edited = inToml(
    `${head}[mcp_servers."labhost"]\nurl = "x"\nenv_vars = ["B"]\n[mcp_servers.labhost.env]\nC = "1"\n\n${tail}`,
  )
  expect([edited.startsWith(head), edited.endsWith(tail)]).toEqual([true, true])
  expect(parseToml(edited).mcp_servers.labhost).toEqual({ ...entry, env_vars: ['A', 'B'], env: { C: '1' } })
})

test.each(['', '// none yet\n', '\uFEFF{\r\n\t// kept\r\n\t"big": 12345678901234567890,\r\n\t"servers": {},\r\n}'])(
  'the JSON %j is added to, once',
  (text) => {
    const edited = inJson(text)
    expect(edited.startsWith(text.split('"servers"')[0])).toBe(true)
    expect(parseJsonc(edited.replace('\uFEFF', '')).servers.labhost).toEqual(entry)
    expect(inJson(edited)).toBe(edited)
  },
)

test('what cannot be read, or added to, is refused', () => {
  expect(() => inJson('{\n"a": 1 "b"}')).toThrow('line 2')
  expect(() => inJson('{"servers": []}')).toThrow()
  expect(() => inToml('a = ')).toThrow()
  expect(() => inToml('[mcp_servers]\nlabhost = { command = "x" }\n')).toThrow()
  expect(() => inToml('note = """\n[mcp_servers.labhost]\nx\n[other]\n"""\n')).toThrow()
})
