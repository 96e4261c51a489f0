import type { z } from 'zod'
import type { artifactMethods } from '../../plugins/data/methods/artifacts.ts'
import type { lineageMethods } from '../../plugins/data/methods/lineage.ts'
import type { methods as delegation } from '../../plugins/delegation/methods.ts'
import type { methods as environments } from '../../plugins/environments/methods.ts'
import type { methods as kernel } from '../../plugins/kernel/methods.ts'
import type { methods as progress } from '../../plugins/progress/methods.ts'
import type { methods as python } from '../../plugins/python/methods.ts'
import type { jobMethods } from '../../plugins/remote-compute/jobs/methods.ts'
import type { methods as remoteKernel } from '../../plugins/remote-kernel/methods.ts'
import type { methods as science } from '../../plugins/science/methods.ts'

export type { AuditPage } from '../../app/routes/audit.ts'
// Only types cross over from the host, so a change to a method that the page uses fails the type check.
export type { Identity } from '../../app/routes/identity.ts'
export type { PluginListing } from '../../app/routes/plugins.ts'
export type { TimelinePage } from '../../app/routes/timeline.ts'
export type { AuditRow } from '../../core/store/audit-log.ts'
export type { Version } from '../../plugins/data/contract.ts'
export type { Change, Graph, Lineage } from '../../plugins/data/methods/lineage.ts'
export type { CellStatus, Output, OutputChange } from '../../plugins/kernel/contract.ts'
export type { CanaryResult } from '../../plugins/science/results.ts'
export type {
  Answer,
  Answered,
  Approval,
  HostEvent,
  Notice,
  Rule,
  SessionRequest,
  SessionSummary,
} from '../../sdk/index.ts'

interface Methods {
  artifact_read: typeof artifactMethods.artifactRead
  artifacts: typeof artifactMethods.artifacts
  child_result: typeof delegation.childResult
  'envs.list': typeof environments.list
  'kernel.query': typeof kernel.query
  'kernel.release': typeof remoteKernel.release
  'lineage.changes': typeof lineageMethods.lineageChanges
  project_artifacts: typeof artifactMethods.projectArtifacts
  children: typeof delegation.children
  'jobs.last_known': typeof jobMethods.lastKnown
  'kernel.cell': typeof kernel.cell
  'kernel.cells': typeof kernel.cells
  'kernel.choose': typeof python.choose
  'kernel.execute': typeof kernel.execute
  'kernel.interrupt': typeof kernel.interrupt
  'kernel.restart': typeof kernel.restart
  'kernel.status': typeof kernel.status
  'kernel.vars': typeof kernel.vars
  lineage: typeof lineageMethods.lineage
  'lineage.graph': typeof lineageMethods.lineageGraph
  list_artifact_versions: typeof artifactMethods.listArtifactVersions
  plan_read: typeof progress.planRead
  'science.canary': typeof science.canary
  'science.canary_history': typeof science.canaryHistory
  'science.list_databases': typeof science.listDatabases
  'science.describe': typeof science.describe
  'science.run': typeof science.run
  stop_child: typeof delegation.stopChild
}

export type MethodName = keyof Methods
export type Input<Name extends MethodName> = z.input<Methods[Name]['input']>
export type Result<Name extends MethodName> = z.output<Methods[Name]['output']>
