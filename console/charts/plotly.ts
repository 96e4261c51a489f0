// This build evaluates no text as code.
// @ts-expect-error: it ships no types.
import Plotly from 'plotly.js-strict-dist-min'

const usualHeight = 450

globalThis.drawChart = async (element, { json }) => {
  const { data, layout = {}, frames } = JSON.parse(json)
  element.style.height = `${Number(layout.height) || usualHeight}px`
  const config = { responsive: true, displaylogo: false, modeBarButtonsToRemove: ['toImage', 'sendChartToCloud'] }
  await Plotly.newPlot(element, { data, layout, frames, config })
}
