import { artifactStore } from 'labhost/plugins/data/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { optional } from '#sdk'
import { connectors } from './contract.ts'

export const needs = { connectors, files: optional(workspaceFiles), artifacts: optional(artifactStore) }
