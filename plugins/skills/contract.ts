import { defineService, type Frame, type Session } from '#sdk'

export interface SkillSummary {
  name: string
  /** As the skill's author wrote it. It may be long, and may span lines. */
  description: string
}

export interface SkillCatalogue {
  /** The skills that a frame may load, sorted by name, for its system prompt. */
  list(frame: Frame, session: Session): Promise<SkillSummary[]>
}

export const skillCatalogue = defineService<SkillCatalogue>('skills.catalogue')
