import { artifactStore } from 'labhost/plugins/data/contract'
import { environments } from 'labhost/plugins/environments/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { kernels } from 'labhost/plugins/kernel/contract'
import { provenance } from 'labhost/plugins/provenance/contract'
import { optional, type PluginContext } from '#sdk'
import type { Options } from './options.ts'

export const needs = {
  kernels,
  provenance,
  environments,
  files: optional(workspaceFiles),
  artifacts: optional(artifactStore),
}

export type Context = PluginContext<Options, typeof needs>
