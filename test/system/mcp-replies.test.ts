import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import { bundled } from 'labhost/plugins'
import sharp from 'sharp'
import { beforeAll, describe, expect, test } from 'vitest'
import { sharedHost, tempFolder } from '../support/host.ts'
import { mcpOverHttp } from '../support/mcp.ts'

const names = Array.from({ length: 50 }, (_, index) => `wordy_${index}`)
const declared = {
  summary: 'Long. '.repeat(200),
  input: z.object({}),
  output: z.null(),
  policy: { effect: 'read', default: 'allow' },
} as const
const wordy = definePlugin({
  id: 'wordy',
  apiVersion: 1,
  methods: Object.fromEntries(names.map((name) => [name, defineMethod({ name, ...declared })])),
  activate: () => Object.fromEntries(names.map((name) => [name, () => null])),
})

const host = sharedHost({ plugins: [...bundled, wordy] })
let server: Awaited<ReturnType<typeof host.listen>>
beforeAll(async () => {
  server = await host.listen(0)
})
// In this revision, the clients of one name share a kernel. Each reply meets the stand-in's limits.
const connect = () => mcpOverHttp(server.url, server.tokens.agent, { revision: '2026' })
const pixelsOf = ({ data }) => sharp(Buffer.from(data, 'base64'))

const showNoise = `import io, numpy as np, PIL.Image
from IPython.display import Image
def show(width, height):
    noise = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype="uint8")
    PIL.Image.fromarray(noise).save(file := io.BytesIO(), "png", compress_level=0)
    display(Image(file.getvalue()))
`

describe('images', () => {
  test('a plot reaches a client that prefers structured content', async () => {
    const { images, text } = await (await connect()).run('import matplotlib.pyplot as plt; plt.plot([1, 2]);')
    expect(images).toMatchObject([{ mimeType: 'image/png' }])
    expect(text).toMatch(/^status: ok/)
  })

  test.each([
    ['one of 3 MB', 'show(1200, 800)', 1],
    ['one too large for its cell', 'show(2100, 1400)', 1],
    ['eight of 600 KB', 'for _ in range(8): show(540, 360)', 8],
  ])('%s is scaled to fit, in its own proportions', async (_, code, count) => {
    const { images } = await (await connect()).run(showNoise + code)
    expect(images).toHaveLength(count)
    const { width, height } = await pixelsOf(images[0]).metadata()
    expect(width).toBeGreaterThan(300)
    expect(width / height).toBeCloseTo(1.5, 1)
  })

  test('a light but very long one is scaled too, and the reply says so', async () => {
    const { images, text } = await (await connect()).run('import PIL.Image; PIL.Image.new("L", (9000, 900))')
    expect(await pixelsOf(images[0]).metadata()).toMatchObject({ format: 'png', width: 2000, height: 200 })
    expect(text).toContain('scaled down from 9000 × 900')
  })

  test("SVG is drawn, with none of the host's files in it", async () => {
    const outside = join(tempFolder(), 'red.png')
    writeFileSync(
      outside,
      await sharp({ create: { width: 9, height: 9, channels: 3, background: 'red' } })
        .png()
        .toBuffer(),
    )
    const shapes = `<rect width="99" height="99" fill="blue"/><image href="file://${outside}" width="99" height="99"/>`
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99">${shapes}</svg>`
    const { images } = await (await connect()).run(`from IPython.display import SVG; SVG('${svg}')`)
    expect([...(await pixelsOf(images[0]).raw().toBuffer()).subarray(0, 3)]).toEqual([0, 0, 255])
  })
})

test.each([
  ['wide characters', 'print("遺伝子" * 6000)', /left out here/],
  ['control characters', 'print("\\x01" * 19000)', /left out here/],
  ['many small outputs', 'for n in range(900): display(n)', /\n899\n/],
  ['many files', 'for n in range(900): open(f"{n:060}.txt", "w").close()', /wrote 900 files/],
])('a reply of %s fits', async (_, code, said) => {
  expect((await (await connect()).run(code)).text).toMatch(said)
})

test('a search with long answers fits, and says that there is more', async () => {
  const { text } = await (await connect()).tool('search_capabilities', { query: 'wordy', limit: 50 })
  expect(text).toMatch(/^host\.wordy.*The rest does not fit/s)
})

test.each([
  ['LaTeX', 'from IPython.display import Latex; Latex("$x^2$")', '\n$x^2$\n'],
  ['a styled table', 'import pandas; pandas.DataFrame({"dose": [0.25]}, ["a"]).style.format("{:.0%}")', '| a | 25%'],
  ['a progress bar', 'from tqdm.auto import tqdm\nfor _ in tqdm(range(5)): pass', /100%.* 5\/5 /],
  [
    'a plotly figure',
    'import plotly.express as px; px.line(x=range(50), y=range(1, 51))',
    'y = 50 values from 1 to 50',
  ],
])('an agent reads %s', async (_, code, said) => {
  expect((await (await connect()).run(code)).text).toMatch(said)
})

test('blank arguments count as not given, and a value may come as its JSON', async () => {
  const { run, tool } = await connect()
  expect((await run('6 * 7', { timeout: null, session: null, wait: '30' })).text).toMatch(/^status: ok.*\n42\n$/s)
  expect((await tool('get_cell', { cell_id: '', offset: null, first_image: '' })).text).toContain('\n42\n')
  const input = '{"path": "tidy.txt", "content": "30"}'
  expect((await tool('call', { method: 'write_file', input })).isError).toBe(false)
  expect((await tool('call', { method: 'capabilities', input: null })).isError).toBe(false)
  expect((await tool('open_session', { name: '', project: null, mode: '' })).isError).toBe(false)
  expect(await run('1', { wait: 'soon' })).toMatchObject({ isError: true, text: expect.stringContaining('wait') })
})

test.each([
  ['bash', { command: 'ls' }, /run_cell/],
  ['science.iter', {}, /only in a cell.*run_cell/],
  ['nothing_like_any_method', {}, /search_capabilities/],
])('a failed call of %s points to a tool', async (method, input, advice) => {
  expect((await (await connect()).tool('call', { method, input })).text).toMatch(advice)
})
