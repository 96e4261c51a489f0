import { z } from '#sdk'

export const id = z.string().trim().min(1).max(200)
export const path = z.string().min(1).max(4096).describe('Relative to the workspace, or absolute.')

export const reads = { effect: 'read', default: 'allow', group: 'artifacts' } as const
export const stores = { effect: 'store', default: 'allow', group: 'artifacts' } as const

export const byPath = (input: { path: string }): string => input.path
export const byVersion = (input: { version_id: string }): string => input.version_id
