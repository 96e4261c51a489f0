import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'
import { remoteHost } from '../../test/support/remote.ts'
import { Options } from './options.ts'
import { toMegabytes, toSeconds, toTasks } from './resources.ts'
import { quote } from './ssh/quote.ts'
import { Reader } from './ssh/reader.ts'
import { findTarget, targetsOf } from './targets.ts'

test('resources are read as people type them, and what is ambiguous is not', () => {
  expect(['16G', '16 gb', '1.5GiB', '500M', '16', '0G'].map(toMegabytes)).toEqual([
    16_384,
    16_384,
    1536,
    500,
    null,
    null,
  ])
  expect(['1h 30m', '1.5 Hours', '01:30:00', '1-00:00:05'].map(toSeconds)).toEqual([5400, 5400, 5400, 86_405])
  expect(['30', '1:30', '2 months', '', '0s'].map(toSeconds)).toEqual([null, null, null, null, null])
  expect([2, '9, 1-5:2'].map(toTasks)).toEqual([
    [0, 1],
    [1, 3, 5, 9],
  ])
  expect([0, '3-1', '0-9999999', '1-4%2'].map(toTasks)).toEqual([null, null, null, null])
})

test('quoted text reaches a shell unchanged', () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(...`'"\\$\`!*;& \n-é`) }))
  const printed = execFileSync('bash', ['--norc', '-c', `printf '%s\\0' ${words.map(quote).join(' ')}`], {
    encoding: 'utf8',
  })
  expect(printed.split('\0')).toEqual([...words, ''])
})

test('a reader finds its fields wherever the chunks break', async () => {
  const whole = Buffer.from('bannér<>12345rest<>')
  for (let size = 1; size <= whole.length; size++) {
    const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, n) =>
      whole.subarray(n * size, (n + 1) * size),
    )
    const reader = new Reader(Readable.from(chunks))
    expect([await reader.until('<>'), `${await buffer(reader.take(5))}`, await reader.until('<>')]).toEqual([
      'bannér',
      '12345',
      'rest',
    ])
    await expect(buffer(reader.take(1))).rejects.toThrow('cut off')
  }
})

test('in team mode a target is open only to its projects', () => {
  const options = Options.parse({ targets: { box: { projects: ['lab'] }, spare: {} }, defaultTarget: 'spare' })
  const aliases = (team: boolean, project: string) =>
    targetsOf({ options, settings: { team } }, { project }).map(({ alias }) => alias)
  expect([aliases(true, 'lab'), aliases(true, 'other'), aliases(false, 'other')]).toEqual([
    ['box'],
    [],
    ['spare', 'box'],
  ])
  expect(() => findTarget({ options, settings: { team: true } }, { project: 'other' }, 'box')).toThrow(
    'no target "box"',
  )
})

test('bad submissions are refused before anything connects', async () => {
  const workspace = tempFolder({ ssh_config: '', '.env': 'KEY=1', a: '' })
  const host = await remoteHost({ targets: { box: {} }, sshConfig: join(workspace, 'ssh_config') }, { workspace })
  for (const [input, message] of [
    [{ target: 'bax' }, 'Did you mean "box"?'],
    [{ outputs: ['../up'] }, "inside the job's folder"],
    [{ inputs: { '/etc/a': 'a' } }, 'inputs'],
    [{ inputs: ['absent'] }, 'absent'],
    [{ inputs: ['.env'] }, '.env'],
    [{ resources: { memory: '16' } }, 'with its unit'],
    [{ resources: { cpu: 2 } }, 'resources.cpu'],
    [{ command: 'a\0b' }, 'NUL'],
    [{}, 'cells can change it'],
  ]) {
    await expect(host.call('jobs.submit', { target: 'box', command: 'true', ...input })).rejects.toThrow(message)
  }
  expect(await host.call('jobs.list')).toEqual([])
})
