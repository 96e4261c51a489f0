// Runs in a sandboxed frame. Only the libraries' code runs there: a chart is data.

import { type ChartReport, type ChartRequest, needsNetwork } from './protocol.ts'

const report = (message: ChartReport): void => parent.postMessage(message, '*')
const onProblem = (problem: string): void => report({ problem })

addEventListener('securitypolicyviolation', ({ blockedURI }) => {
  if (blockedURI !== 'eval') onProblem(needsNetwork)
})

addEventListener('message', async ({ source, data }: MessageEvent<ChartRequest>) => {
  const element = document.getElementById('chart')
  if (source !== parent || !element) return
  try {
    await load(data.kind === 'plotly' ? 'plotly.js' : 'vega.js')
    await drawChart(element, data, onProblem)
    new ResizeObserver(() =>
      report({ height: element.offsetHeight + innerHeight - document.documentElement.clientHeight }),
    ).observe(element)
  } catch (error) {
    onProblem(`This chart cannot be drawn. ${error}`)
  }
})

function load(src: string): Promise<unknown> {
  return new Promise((onload, reject) => {
    const onerror = (): void => reject(new Error(`${src} did not load.`))
    document.head.append(Object.assign(document.createElement('script'), { src, onload, onerror }))
  })
}
