import { loader, logger, parse, View, Warn } from 'vega'
import { expressionInterpreter } from 'vega-interpreter'
import { compile } from 'vega-lite'
import { needsNetwork } from './protocol.ts'

globalThis.drawChart = async (element, { kind, json }, onProblem) => {
  const spec = kind === 'vega-lite' ? compile(JSON.parse(json)).spec : JSON.parse(json)
  // Vega only logs a failure, and then draws empty axes.
  const error = (...causes: unknown[]): void => onProblem(`This chart cannot be drawn. ${causes.join(' ')}`)
  async function sanitize(href: string): Promise<{ href: string }> {
    if (href.startsWith('data:image/')) return { href }
    onProblem(needsNetwork)
    throw new Error(needsNetwork)
  }
  const view = new View(parse(spec, undefined, { ast: true }), {
    container: element,
    renderer: 'svg',
    hover: true,
    expr: expressionInterpreter,
    loader: Object.assign(loader(), { sanitize }),
    logger: Object.assign(logger(Warn), { error }),
  })
  element.style.cssText = 'display: grid; justify-content: start'
  await view.runAsync()
}
