import { Graph, layout, type Point } from '@dagrejs/dagre'
import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Lineage } from '../../api/types.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { WhenLoaded } from '../../ui/feedback.tsx'
import { Section } from '../../ui/layout.tsx'
import { type Ancestor, type Ancestry, ancestryOf, grouped } from './ancestry.ts'
import { showEntry } from './making.tsx'

const box = { width: 184, height: 48 }
/** A little less than the frame's greatest height, in its style. */
const fittedHeight = 470
const zoomStep = 1.5
const maxVersions = 5000

interface Props {
  root: Lineage
  linkToVersion(id: string): string
}

export function LineageGraph({ session, ...props }: Props & { session: string }): VNode {
  const { version_id } = props.root
  const [opened, setOpened] = useState<string[]>([])
  const graph = useLoad([version_id], () => host.view(session, 'lineage.graph', { version_id, max_nodes: maxVersions }))
  const ancestry = useMemo(
    () => graph.value && grouped(ancestryOf(props.root, graph.value), opened),
    [graph.value, opened],
  )
  const regroup = opened.length > 0 && (
    <button type="button" class="quiet" onClick={() => setOpened([])}>
      Group again
    </button>
  )
  return (
    <Section title="Lineage" actions={regroup}>
      <WhenLoaded loaded={graph}>
        {() => ancestry && <Drawing {...props} ancestry={ancestry} onOpen={(id) => setOpened([...opened, id])} />}
      </WhenLoaded>
      {ancestry?.truncated && <p class="note warn">There is more than fits here. Open an input to go further back.</p>}
    </Section>
  )
}

interface DrawingProps extends Props {
  ancestry: Ancestry
  onOpen(group: string): void
}

function Drawing({ ancestry, ...props }: DrawingProps): VNode {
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
        <span class="small muted">
          {ancestry.edges.length === 0 ? 'No input was recorded.' : 'Dashed: seen by the host, and not declared.'}
        </span>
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
          {ancestry.nodes.map((node) => (
            <Box key={node.id} node={node} centre={graph.node(node.id)} {...props} />
          ))}
        </div>
      </div>
    </>
  )
}

function Box({
  node,
  centre,
  root,
  linkToVersion,
  onOpen,
}: Omit<DrawingProps, 'ancestry'> & { node: Ancestor; centre: Point }): VNode {
  const { id, kind, title, detail } = node
  const place = { left: centre.x - box.width / 2, top: centre.y - box.height / 2, ...box }
  const attributes = {
    class: `node ${kind}`,
    title: `${title}\n${detail}`,
    style: Object.fromEntries(Object.entries(place).map(([side, length]) => [side, `${length}px`])),
    children: [
      <strong key="title" class="clipped">
        {title}
      </strong>,
      <span key="detail" class="small muted clipped">
        {detail}
      </span>,
    ],
  }
  if (kind === 'group') return <button type="button" {...attributes} onClick={() => onOpen(id)} />
  if (kind === 'response') return <button type="button" {...attributes} onClick={() => showEntry(id)} />
  return (
    <a
      {...attributes}
      href={kind === 'version' ? linkToVersion(id) : undefined}
      aria-current={id === root.version_id}
    />
  )
}

function laidOut({ nodes, edges }: Ancestry): Graph {
  const graph = new Graph().setGraph({ rankdir: 'TB', nodesep: 16, ranksep: 32, marginx: 16, marginy: 16 })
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
