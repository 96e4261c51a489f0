import { Graph, layout, type Point } from '@dagrejs/dagre'
import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import type { Lineage } from '../../api/types.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { linkTo } from '../../route.ts'
import { WhenLoaded } from '../../ui/feedback.tsx'
import { type Ancestry, loadAncestry } from './ancestry.ts'

const box = { width: 184, height: 48 }
/** A little less than the frame's greatest height, in its style. */
const fittedHeight = 590
const zoomStep = 1.5

export function LineageGraph({ session, root }: { session: string; root: Lineage }): VNode {
  const loaded = useLoad([root.version_id], () => loadAncestry(session, root))
  return (
    <WhenLoaded loaded={loaded}>
      {(ancestry) => (
        <>
          <Drawing session={session} rootId={root.version_id} ancestry={ancestry} />
          <p class="small muted">
            {ancestry.edges.length === 0
              ? 'No input was recorded.'
              : 'A dashed line was inferred from what the kernel read or received.'}
          </p>
          {ancestry.truncated && (
            <p class="note warn">There is more than fits here. Open an input to go further back.</p>
          )}
        </>
      )}
    </WhenLoaded>
  )
}

function Drawing({ session, rootId, ancestry }: { session: string; rootId: string; ancestry: Ancestry }): VNode {
  const graph = useMemo(() => laidOut(ancestry), [ancestry])
  const { width = 1, height = 1 } = graph.graph()
  const frame = useRef<HTMLDivElement>(null)
  const [zoom, setZoom] = useState(1)
  const fit = (): void => setZoom(Math.min(1, (frame.current?.clientWidth ?? width) / width, fittedHeight / height))
  useLayoutEffect(fit, [graph])
  return (
    <>
      <div class="row">
        <button type="button" onClick={() => setZoom(Math.min(2, zoom * zoomStep))}>
          Zoom in
        </button>
        <button type="button" onClick={() => setZoom(zoom / zoomStep)}>
          Zoom out
        </button>
        <button type="button" onClick={fit}>
          Fit
        </button>
      </div>
      <div class="card lineage" ref={frame}>
        <div style={{ width: `${width}px`, height: `${height}px`, zoom: `${zoom}` }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
              <path d="M0 0 8 4 0 8z" />
            </marker>
            {ancestry.edges.map(({ from, to, inferred }) => (
              <path
                key={`${from} ${to}`}
                class={inferred ? 'edge inferred' : 'edge'}
                d={curve(graph.edge(from, to).points)}
              />
            ))}
          </svg>
          {ancestry.nodes.map(({ id, kind, title, detail }) => {
            const { x, y } = graph.node(id)
            const place = { left: x - box.width / 2, top: y - box.height / 2, ...box }
            return (
              <a
                key={id}
                class={`node ${kind}`}
                href={kind === 'version' ? linkTo('artifacts', { session, version: id }) : undefined}
                aria-current={id === rootId}
                title={`${title}\n${detail}`}
                style={Object.fromEntries(Object.entries(place).map(([side, length]) => [side, `${length}px`]))}
              >
                <strong class="clipped">{title}</strong>
                <span class="small muted clipped">{detail}</span>
              </a>
            )
          })}
        </div>
      </div>
    </>
  )
}

function laidOut({ nodes, edges }: Ancestry): Graph {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 48, marginx: 16, marginy: 16 })
  for (const { id } of nodes) graph.setNode(id, { ...box })
  for (const { from, to } of edges) graph.setEdge(from, to, {})
  layout(graph)
  return graph
}

/** Rounds each corner of a line. */
function curve(points: Point[]): string {
  const at = ({ x, y }: Point): string => `${x} ${y}`
  const parts = points.map((point, index) => {
    const next = points[index + 1]
    if (index === 0) return `M${at(point)}`
    return next ? `Q${at(point)} ${at({ x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 })}` : `L${at(point)}`
  })
  return parts.join('')
}
