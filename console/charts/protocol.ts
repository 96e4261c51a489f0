/** What the page sends to a chart's frame. */
export interface ChartRequest {
  kind: 'plotly' | 'vega' | 'vega-lite'
  json: string
}

export type ChartReport = { height: number } | { problem: string }

export type Draw = (element: HTMLElement, request: ChartRequest, onProblem: (problem: string) => void) => Promise<void>

declare global {
  /** The script of a library sets it. */
  var drawChart: Draw
}

export const needsNetwork = 'This chart needs something from the network, which the console does not load.'
