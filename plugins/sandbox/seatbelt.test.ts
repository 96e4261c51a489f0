import { realpathSync } from 'node:fs'
import { expect, test } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'
import { FileLayout } from './layout.ts'
import { seatbelt } from './seatbelt.ts'

// Only macOS can run a profile, so these check its text.
function rulesFor(options) {
  const command = { program: 'python', args: [], cwd: '/', env: {} }
  const { args } = seatbelt.wrap(command, { layout: new FileLayout(), scratch: '/scratch', network: false, ...options })
  return args[1].split('\n')
}

test('a guarded path comes after the workspace that holds it, and its folder cannot be renamed', () => {
  const workspace = realpathSync(tempFolder({ 'keys/.env': '', 'host.config.ts': '' }))
  const layout = new FileLayout()
    .hide(`${workspace}/keys/.env`)
    .open(`${workspace}/host.config.ts`, 'read')
    .open(workspace, 'write')
  const rules = rulesFor({ layout })
  expect(rules[1]).toBe('(deny default)')
  expect(rules.filter((rule) => rule.includes(workspace)).map((rule) => rule.replace(workspace, '~'))).toEqual([
    '(allow file-read* (subpath "~"))',
    '(allow file-write* (subpath "~"))',
    '(deny file-read* (subpath "~/keys/.env"))',
    '(deny file-write* (subpath "~/keys/.env"))',
    '(allow file-read* (subpath "~/host.config.ts"))',
    '(deny file-write* (subpath "~/host.config.ts"))',
    '(deny file-write-unlink (literal "~/keys"))',
  ])
})

test('a path with quotes stays one string', () => {
  expect(rulesFor({ scratch: '/a\\")) (allow default) ;' })).toContain(
    '(allow network* (subpath "/a\\\\\\")) (allow default) ;"))',
  )
})

test('without the network, the only address is the proxy, if there is one', () => {
  const addresses = (options) =>
    rulesFor(options)
      .join(' ')
      .match(/\((local|remote) ip[^)]*\)/g)
  expect(addresses({})).toBeNull()
  expect(addresses({ proxyPort: 4100 })).toEqual(['(remote ip "localhost:4100")'])
  expect(addresses({ network: true })).toEqual(['(local ip)', '(remote ip)'])
})

test('a shell escape gets its own terminals, and pip can check certificates through the proxy', () => {
  const profile = rulesFor({ proxyPort: 4100 }).join('\n')
  expect(profile).toMatch(/allow file-read\* file-write\* file-ioctl .*\/dev\/ttys.*com\.apple\.sandbox\.pty/)
  expect(profile).toContain('com.apple.trustd.agent')
})
