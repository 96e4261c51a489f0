import { hash } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { sharedHost, testHost } from '../../test/support/host.ts'
import bash from '../bash/index.ts'
import files from '../files/index.ts'
import web from './index.ts'

const page = Buffer.from(
  '<!doctype html><meta charset=windows-1252><script>hidden()</script><h1>Caf\xe9</h1><p>10<sup>3</sup> <a href=next>on</a><table><tr><th>a<th>b<tr><td>1<td>2</table>',
  'latin1',
)
const unsized = (response: ServerResponse) =>
  Object.assign(response, { useChunkedEncodingByDefault: false }).writeHead(200)
const routes: Record<string, (response: ServerResponse) => unknown> = {
  '/page': (response) => response.end(page),
  '/moved': (response) => response.writeHead(302, { location: '/page' }).end(),
  '/long': (response) => response.end('a'.repeat(600)),
  '/binary': (response) => response.end(Buffer.from([1, 0, 2])),
  '/empty': (response) => response.end(),
  '/huge': (response) => response.write(Buffer.alloc(2 ** 20, 'a')),
  '/nested': (response) => response.end(`<html>${'<div>'.repeat(1_000_000)}`),
  '/stall': (response) => response.write('a'),
  '/cut': (response) => response.writeHead(200, { 'content-length': 9 }).write('abc', () => response.destroy()),
  '/unsized.fasta': (response) => unsized(response).end('>P1\nMRPS'),
  '/half.json': (response) => unsized(response).end('{"rows": [1, 2'),
  '/busy': (response) => response.writeHead(429).end('Slow down'),
  '/broken': (response) => response.writeHead(503).end('Sorry'),
}
const server = createServer(({ url = '' }, response) =>
  (routes[url] ?? (() => response.writeHead(404).end()))(response),
)
await once(server.listen(0, '127.0.0.1'), 'listening')
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
afterAll(() => server.close().closeAllConnections())

const plugins = [files, web]
const egress = { origins: [origin] }
const limits = { maxPageBytes: 600_000, maxDownloadBytes: 600_000, maxContentChars: 500, stallSeconds: 2 }
const host = sharedHost({ plugins, egress, options: { web: limits } })
const fetchPath = (path: string, offset = 0) => host.call('web_fetch', { url: origin + path, offset })

test('a page comes as Markdown, with its provenance', async () => {
  expect(await fetchPath('/moved')).toMatchObject({
    content: `# Café\n\n10<sup>3</sup> [on](${origin}/next)\n\n| a | b |\n| - | - |\n| 1 | 2 |\n`,
    provenance: { url: `${origin}/page`, status: 200, sha256: hash('sha256', page), bytes: page.length },
  })
})

test('long text says where it goes on', async () => {
  expect(await fetchPath('/long')).toMatchObject({ truncated: true, next_offset: 500 })
  expect(await fetchPath('/long', 500)).toMatchObject({ content: 'a'.repeat(100), truncated: false })
})

test.each([
  ['/absent', 'not_found'],
  ['/busy', 'rate_limited'],
  ['/broken', 'upstream_error'],
  ['/cut', 'upstream_error'],
  ['/half.json', 'upstream_error'],
  ['/empty', 'upstream_error'],
  ['/huge', 'too_large'],
  ['/stall', 'timeout'],
])('%s is %s, and is not saved', async (path, code) => {
  const calls = [fetchPath(path), host.call('web_download', { url: origin + path, path: 'a.csv' })]
  expect(await Promise.allSettled(calls)).toMatchObject([{ reason: { code } }, { reason: { code } }])
  expect(readdirSync(host.workspace)).toEqual([])
})

test('a file is saved byte for byte, and a page only as a page', async () => {
  const download = (from: string, path: string) => host.call('web_download', { url: origin + from, path })
  await expect(fetchPath('/binary')).rejects.toThrow('web_download')
  await expect(download('/page', 'a.pdb')).rejects.toThrow('web page')
  await expect(download('/binary', '../a')).rejects.toMatchObject({ code: 'denied' })
  expect(await download('/page', 'new/a.html')).toMatchObject({ path: 'new/a.html', sha256: hash('sha256', page) })
  expect(readFileSync(join(host.workspace, 'new/a.html'))).toEqual(page)
})

test("a download replaces a user's file only if told to, or if nothing would change", async () => {
  const own = await testHost({ plugins, egress })
  const file = join(own.workspace, 'a.txt')
  const download = (more = {}) => own.call('web_download', { url: `${origin}/long`, path: 'a.txt', ...more })
  writeFileSync(file, 'mine')
  await expect(download()).rejects.toMatchObject({ code: 'conflict', message: expect.stringContaining('overwrite') })
  expect(readFileSync(file, 'utf8')).toBe('mine')
  await download({ overwrite: true })
  expect(readFileSync(file, 'utf8')).toBe('a'.repeat(600))
  expect(await download()).toMatchObject({ bytes: 600, warnings: [] })
})

test('a body with no length, in a format that does not mark its end, is said to be unchecked', async () => {
  const unchecked = { warnings: [expect.stringContaining('could not be checked')] }
  expect(await fetchPath('/unsized.fasta')).toMatchObject(unchecked)
  expect(await host.call('web_download', { url: `${origin}/unsized.fasta`, path: 'a.fa' })).toMatchObject(unchecked)
})

test('a page that ties up the parser is given up on', async () => {
  const hasty = await testHost({ plugins, egress, options: { web: { convertSeconds: 1 } } })
  await expect(hasty.call('web_fetch', { url: `${origin}/nested` })).rejects.toThrow('over 1 s')
})

test('only an approved request opens a domain', async () => {
  const closed = await testHost({
    plugins: [...plugins, bash],
    egress: { mode: 'allowlist' },
    rules: [
      { method: 'bash', decision: 'allow' },
      { method: 'request_network_access', target: 'example.org', decision: 'allow' },
    ],
  })
  // Outside a cell, bash checks the URL and connects to nothing.
  const check = () => closed.call('bash', { command: 'echo https://data.example.org' })
  await expect(check()).rejects.toThrow('allowlist')
  await expect(closed.call('web_fetch', { url: `${origin}/page` })).rejects.toThrow('egress.origins')
  await expect(closed.call('request_network_access', { domain: 'example.com' })).rejects.toThrow('nobody is there')
  await expect(closed.call('request_network_access', { domain: 'org' })).rejects.toThrow('expected a domain')
  expect(await closed.call('request_network_access', { domain: 'https://Example.org/x' })).toEqual({
    ok: true,
    domain: 'example.org',
    mode: 'allowlist',
    granted: true,
  })
  await expect(check()).rejects.toThrow('in a cell')
})
