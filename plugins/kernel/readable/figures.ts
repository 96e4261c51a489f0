import { clip } from '#lib/wording'
import { z } from '#sdk'

const maxTraces = 30
const valuesShown = 12
const channels = ['x', 'y', 'z', 'labels', 'values', 'r', 'theta', 'lat', 'lon', 'locations']
const arrayTypes = {
  i1: Int8Array,
  u1: Uint8Array,
  i2: Int16Array,
  u2: Uint16Array,
  i4: Int32Array,
  u4: Uint32Array,
  f4: Float32Array,
  f8: Float64Array,
}

/** How plotly sends a numpy array. */
const Packed = z.object({ dtype: z.enum(Object.keys(arrayTypes) as (keyof typeof arrayTypes)[]), bdata: z.string() })
const Titled = z.object({ title: z.union([z.string(), z.object({ text: z.string() }).transform(({ text }) => text)]) })
const Plotly = z.object({
  data: z.array(z.looseObject({ type: z.string().default('scatter'), name: z.coerce.string().default('') })),
  layout: z.looseObject({}).default({}),
})

/** A plotly figure's titles, and what each of its traces holds. */
export function summarisePlotly(figure: unknown): string | undefined {
  const { data, layout } = Plotly.safeParse(figure).data ?? {}
  if (!data || !layout) return undefined
  const titles = Object.entries({ title: layout, 'x axis': layout.xaxis, 'y axis': layout.yaxis }).flatMap(
    ([name, part]) => {
      const title = Titled.safeParse(part).data?.title
      return title ? `${name}: ${clip(title, 200)}` : []
    },
  )
  const traces = data.slice(0, maxTraces).map((trace) => {
    const held = channels.flatMap((channel) => {
      const values = valuesIn(trace[channel])
      return values.length > 0 ? `${channel} = ${summarise(values)}` : []
    })
    return `${trace.type}${trace.name && ` "${clip(trace.name, 100)}"`}: ${held.join('; ')}`
  })
  const more = data.length > maxTraces ? [`${data.length - maxTraces} more traces`] : []
  const heading = `[A plotly figure with ${data.length} trace(s), which only a browser can draw.]`
  return [heading, ...titles, ...traces, ...more].join('\n  ')
}

function valuesIn(channel: unknown): unknown[] {
  if (Array.isArray(channel)) return channel.flat()
  const packed = Packed.safeParse(channel).data
  if (!packed) return []
  const Values = arrayTypes[packed.dtype]
  const { buffer } = new Uint8Array(Buffer.from(packed.bdata, 'base64'))
  return [...new Values(buffer, 0, Math.floor(buffer.byteLength / Values.BYTES_PER_ELEMENT))]
}

function summarise(values: unknown[]): string {
  const listed = (some: unknown[]): string => some.map((value) => clip(JSON.stringify(value), 40)).join(', ')
  if (values.length <= valuesShown) return `[${listed(values)}]`
  const numbers = values.filter((value): value is number => Number.isFinite(value))
  if (numbers.length === 0) return `${values.length} values: ${listed(values.slice(0, valuesShown))}, …`
  const [least, most] = [numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b))]
  return `${values.length} values from ${least} to ${most}`
}
