import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { brokenJson, damaged, unlessRefused } from '../../test/support/fuzz/values.ts'
import { tempFolder } from '../../test/support/host.ts'
import { Server } from './contract.ts'
import { readServerFile } from './server-file.ts'

const entry = { command: 'notes', args: ['--port', 1], env: { KEY: 'x' }, tools: [{ name: 'echo' }], enabled: true }

function reader() {
  const file = join(tempFolder(), 'mcp.json')
  return (text: string) => {
    writeFileSync(file, text)
    return readServerFile(file)
  }
}

test('any file of servers gives valid entries, or says what was expected', () => {
  const read = reader()
  const isRefusal = ({ message }: Error) => /: (line \d+ is not valid JSON|expected \{"mcpServers")/.test(message)
  const outcomes = new Set()
  fc.assert(
    fc.property(brokenJson({ mcpServers: { notes: entry } }), (text) => {
      const entries = unlessRefused(() => read(text), isRefusal)
      if (!entries) outcomes.add('refused')
      for (const { server, problem } of entries?.values() ?? []) {
        Server.parse(server)
        outcomes.add(problem ? 'unusable' : server.command)
      }
    }),
  )
  expect([...outcomes]).toEqual(expect.arrayContaining(['refused', 'unusable', 'notes']))
})

test('a damaged entry spoils no other', () => {
  const read = reader()
  fc.assert(
    fc.property(damaged(entry), (bad) => {
      const servers = read(JSON.stringify({ mcpServers: { bad, good: { command: 'good' } } }))
      expect(servers.get('good')).toMatchObject({ server: { command: 'good' }, problem: undefined })
    }),
    { examples: [[{ command: { length: { toString: '' } } }]] },
  )
})
