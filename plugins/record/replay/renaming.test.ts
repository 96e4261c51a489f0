import { expect, test } from 'vitest'
import { Renaming } from './renaming.ts'

const folders = new Renaming('folders')
folders.pair('/data', '/new')
folders.pair('/data/work', '/workspace')

test.each([
  ['open("/data/a.csv")', 'open("/new/a.csv")'],
  ['!cd /data/work && ls /data', '!cd /workspace && ls /new'],
  ['file:///data/a', 'file:///new/a'],
])('%s leads to the replay, and back', (recorded, replayed) => {
  expect(folders.toReplayed(recorded)).toBe(replayed)
  expect(folders.toRecorded(replayed)).toBe(recorded)
})

test('a longer name is left alone', () => {
  const others = ['/database', '/data.csv', 'out/data', './data', '~/data', 'f"{base}/data"', 'https://data/a']
  expect(folders.toReplayed(others)).toEqual(others)
})
