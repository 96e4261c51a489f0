import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tempFolder } from '../test/support/host.ts'
import { trustedPath } from './programs.ts'

test('a path that leads into or through the workspace is not trusted', () => {
  const [workspace, outside] = [tempFolder({ config: '' }), tempFolder({ config: '' })]
  symlinkSync(outside, join(workspace, 'out'))
  symlinkSync(join(workspace, 'config'), join(outside, 'in'))
  const settings = { workspace, dataDir: '/data', mounts: [], codePaths: [] }
  expect(trustedPath(join(outside, 'config'), settings)).toBe(join(outside, 'config'))
  for (const path of [join(workspace, 'new'), join(workspace, 'out/config'), join(outside, 'in')])
    expect(() => trustedPath(path, settings)).toThrow('cells can change it')
})
