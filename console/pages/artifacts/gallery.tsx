import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { host } from '../../api/host.ts'
import type { Result } from '../../api/types.ts'
import { useIsNear } from '../../hooks/use-is-near.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Image, imageTypes } from '../../outputs/image.tsx'
import { Problem } from '../../ui/feedback.tsx'
import { pageBytes } from './bytes.ts'

export type Listed = Result<'project_artifacts'>['artifacts'][number]

/** Fetched when it nears the screen. */
export function Thumbnail({ session_id, version_id, content_type, size_bytes, has_snapshot }: Listed): VNode {
  const element = useRef<HTMLDivElement>(null)
  const canShow = has_snapshot && imageTypes.includes(content_type) && size_bytes <= pageBytes
  const { value, error } = useLoad(
    [version_id],
    () => host.view(session_id, 'artifact_read', { version_id, limit: pageBytes }),
    {
      isPaused: !useIsNear(element) || !canShow,
    },
  )
  return (
    <div ref={element} class="thumbnail">
      {value && <Image url={`data:${content_type};base64,${value.base64}`} label="" />}
      {!canShow && <span class="muted">No preview</span>}
      <Problem error={error} />
    </div>
  )
}
