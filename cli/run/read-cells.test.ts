import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'
import { readCells } from './read-cells.ts'

const read = (name: string, content: string | Uint8Array) => readCells(join(tempFolder({ [name]: content }), name))
const script =
  'a = 1\n# %% Second\nb = """\n# %%\n"""\n\n#%%\n# %%time is only a comment, isn\'t it\nc = 3\n# %% [markdown]\n"""Prose"""\n# %%\n'

test.each([
  ['plainly', 'a.py', script],
  ['by a Windows editor', 'A.PY', `\ufeff${script.replaceAll('\n', '\r\n')}`],
])('a script saved %s is split at its markers, and not inside a string', (_, name, content) => {
  expect(read(name, content).map(({ code }) => code)).toEqual([
    'a = 1',
    'b = """\n# %%\n"""',
    "# %%time is only a comment, isn't it\nc = 3",
  ])
})

const codeOf = (content: string | Uint8Array) => read('a.py', content).map(({ code }) => code)

test.each(['[markdown]', '[md]', '[raw]'])('code under %s is kept', (kind) => {
  expect(codeOf(`n = 1\n# %% ${kind}\n# Double it\nn *= 2`)).toEqual(['n = 1', '# Double it\nn *= 2'])
})

test.each([
  'for i in x:\n    a()\n# %%\n    b()',
  'try:\n    a()\n# %% [markdown]\n# Why\nfinally:\n    b()',
  'x = [\n# %%\n]',
  '@cache\n# %%\ndef f(): ...',
])('a marker within the statement %j does not cut it', (code) => {
  expect(codeOf(code)).toEqual([code])
})

test.each([
  ['# ---\n# jupyter:\n#   a: b\n# ---\n\n# %%\n# !ls\nx', '!ls\nx'],
  ['# %% tags=["parameters"]\nif x:\n    # %time f()', 'if x:\n    %time f()'],
  ['# %% language="bash" magic_args="-s a"\n# echo $1', '%%bash -s a\necho $1'],
  ['# %% Fit with color="red"\n# !ls\nx', '# !ls\nx'],
])('a commented magic in %j runs only if jupytext wrote it', (content, code) => {
  expect(codeOf(content)).toEqual([code])
})

test.each([
  ['latin-1', '\xb5\x80', 'µ\x80'],
  ['cp1252', '\xb5\x80', 'µ€'],
  ['iso-8859-15', '\xa4', '€'],
  ['mac_roman', '\x91', 'ë'],
  ['shift_jis', '\x82\xa0', 'あ'],
  ['utf-8-sig', '\xc2\xb5', 'µ'],
])('a script is read in %s if it says so', (encoding, bytes, text) => {
  const start = `#!/usr/bin/python\n# -*- coding: ${encoding} -*-\n`
  expect(codeOf(Buffer.from(`${start}"${bytes}"`, 'latin1'))).toEqual([`${start}"${text}"`])
})

test("a notebook's code cells are read, with their tags", () => {
  const code = (source, ...tags) => ({ cell_type: 'code', source, metadata: { tags } })
  const cells = [
    { cell_type: 'markdown', source: 'x' },
    code(['a\n', 'b']),
    code(' '),
    code('c', 'skip-execution'),
    code('d', 'raises-exception'),
  ]
  expect(read('a.ipynb', JSON.stringify({ nbformat: 4, cells }))).toEqual([
    { code: 'a\nb', mayFail: false },
    { code: 'd', mayFail: true },
  ])
})

test.each([
  ['a.csv', 'x', 'neither a notebook'],
  ['a.ipynb', '<html>', 'not JSON'],
  ['a.ipynb', '{"name": "x"}', 'Missing field "cells"'],
  ['a.ipynb', '{"nbformat": 3, "worksheets": []}', 'nbconvert'],
  ['a.ipynb', '{"cells": [], "metadata": {"kernelspec": {"language": "julia"}}}', 'written in julia'],
  ['a.py', Buffer.from('\ufeffa = 1', 'utf16le'), 'UTF-8'],
])('%s holding %s is refused', (name, content, words) => {
  expect(() => read(name, content)).toThrow(words)
})
