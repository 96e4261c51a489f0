import { artifactStore } from 'labhost/plugins/data/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import type { PluginContext } from '#sdk'
import { remoteCapabilities } from './contract.ts'
import type { Options } from './options.ts'

export const needs = { files: workspaceFiles, artifacts: artifactStore, capabilities: remoteCapabilities }
export type Context = PluginContext<Options, typeof needs>
