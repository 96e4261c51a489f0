// Outputs look as they do in a notebook, and reach neither the token nor the network.

import { expect, test } from 'vitest'
import { consoleOpener, sharedBrowser } from '../support/browser.ts'
import { eventually } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'

const openConsole = consoleOpener(sharedBrowser())

test('LaTeX, Plotly, Altair and Vega are drawn', async () => {
  const { page, run, show } = await openConsole()
  const newest = () => page.frameLocator('iframe >> nth=-1')
  await show()
  await run(String.raw`from IPython.display import Math, Markdown; Math(r"\frac{a}{b} < 1")`)
  await newest().locator('mfrac').waitFor()
  await run('Markdown("It costs $5 or $6, and *so* $x_1 + x_2$")')
  await newest().getByText('It costs $5 or $6').waitFor()
  expect(await newest().locator('math msub').count()).toBe(2)

  await run(
    'import plotly.express as px, numpy as np; px.scatter(x=np.arange(7), y=np.arange(7.0) ** 2, title="Squares")',
  )
  await newest().getByText('Squares').waitFor()
  expect(await newest().locator('.scatterlayer .point').count()).toBe(7)

  await run(`import altair as alt, pandas as pd
chart = alt.Chart(pd.DataFrame({"a": list("xyz"), "b": [1, 2, 3]})).mark_bar().encode(x="a", y="b")
chart.transform_filter("datum.b > 1").properties(title="Bars")`)
  await newest().getByText('Bars').waitFor()
  expect(await newest().locator('.mark-rect.role-mark path').count()).toBe(2)

  const spec = {
    width: 90,
    height: 620,
    marks: [{ type: 'text', encode: { enter: { y: { value: 20 }, text: { signal: '6 * 707' } } } }],
  }
  await run(`display({"application/vnd.vega.v5+json": ${JSON.stringify(spec)}}, raw=True)`)
  await newest().getByText('4242').waitFor()
  await eventually(async () => expect((await page.locator('iframe').last().boundingBox()).height).toBeGreaterThan(619))
  expect(await page.getByRole('alert').count()).toBe(0)
})

test('a chart has no way to the token or the network, and says what it could not load', async () => {
  const outside = await loopbackServer()
  const { host, page, show } = await openConsole()
  const { url } = outside
  const bundles = [
    { 'application/vnd.vegalite.v5+json': { data: { url }, mark: 'point' } },
    {
      'application/vnd.plotly.v1+json': {
        data: [],
        layout: {
          height: 200,
          title: { text: `<a href="${url}" target="_self">leave</a>` },
          images: [{ source: url, sizex: 1, sizey: 1 }],
        },
      },
    },
    { 'text/latex': String.raw`$\href{${url}}{a} \includegraphics{${url}}$ <img src="${url}">` },
  ]
  await host.run(`for bundle in ${JSON.stringify(bundles)}: display(bundle, raw=True)`)
  await show()
  await eventually(async () => expect(await page.getByText('needs something from the network').count()).toBe(2))
  await page.frameLocator('iframe >> nth=2').getByText('<img src=').waitFor()

  // As if a library had a flaw that let a chart run code.
  const frame = await (await page.locator('iframe.chart').last().elementHandle()).contentFrame()
  const outcomes = await frame.evaluate(async (url) => {
    const attempts = [
      () => localStorage.length,
      () => parent.localStorage.length,
      () => fetch(url),
      () => fetch('/healthz'),
      () => open(url).closed,
    ]
    return (await Promise.allSettled(attempts.map(async (attempt) => attempt()))).map(({ status }) => status)
  }, url)
  expect(outcomes).toEqual(Array(5).fill('rejected'))
  await frame.evaluate((url) => location.assign(url), url)
  await eventually(() => expect(frame.url()).not.toContain('frame.html'))
  expect(outside.requests).toEqual([])
})

test('code is coloured and completed, R runs, bars stay in place, and connections are listed', async () => {
  const [allowed, refused] = [await loopbackServer(), await loopbackServer()]
  const { page, see, run, show } = await openConsole({ egress: { origins: [allowed.url] } })
  await show()
  await run(`import numpy as np, time, tqdm, urllib.request
mean_depth = np.float32(1.5)
for _ in tqdm.trange(3, desc="outer", mininterval=0):
    for _ in tqdm.trange(5, desc="inner", leave=False, mininterval=0): time.sleep(0.02)
for _ in range(3): urllib.request.urlopen("${allowed.url}")`)
  await page.locator('.cell .tok-keyword', { hasText: 'import' }).waitFor()
  await see(/^ok$/)
  expect((await page.locator('.stderr').innerText()).trim()).toMatch(/^outer: 100%[^\n]*$/)
  await run(`!curl -s --noproxy "" ${refused.url}`)
  await see('Could not connect to')
  expect(await page.getByLabel('Network connections').getByRole('link').allInnerTexts()).toEqual([
    allowed.url,
    refused.url,
  ])
  await page.getByText('Variables', { exact: true }).click()
  await see('float32 1.5')

  await page.getByLabel('Code').pressSequentially('mean_d')
  await page.keyboard.press('Tab')
  await page.getByRole('option', { name: 'mean_depth' }).click()
  expect(await page.getByLabel('Code').innerText()).toBe('mean_depth')

  await page.getByLabel('Language').selectOption('r')
  await run('cat(sum(1:100), "in R")')
  await see('5050 in R')
})
