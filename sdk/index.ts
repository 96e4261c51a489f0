// The plugin API. Bundled plugins import it as '#sdk', and third parties get all of it from 'labhost'.
export { z } from 'zod'
export { parseJson, stringifyJson } from '#lib/json'
export { makeFolder, replaceFile, syncToDisk } from '#lib/sync'
export { type Allowlist, narrowAllowlist } from './allowlist.ts'
export type { Answer, Answered, Approval } from './approval.ts'
export type { Call, Caller, Frame, FrameRecord, Listener, Notice, Principal, Session, TaskMode } from './call.ts'
export { type Remote, workspaceOf } from './call.ts'
export type { ChildPolicy, FrameRequest } from './child-policy.ts'
export type { AttachOptions, CallOptions, Connection, HostEvent, SessionHandle } from './connection.ts'
export type { Egress, EgressRequest } from './egress.ts'
export { ConfigError, type ErrorCode, type Failure, HostError, messageOf, type Outcome, unwrap } from './errors.ts'
export { jsonColumn } from './json-column.ts'
export { maskedColumns } from './masked-columns.ts'
export {
  type Assessment,
  type Decision,
  defineMethod,
  type Effect,
  type Guarded,
  type Handler,
  type Method,
  type MethodDescription,
  type Policy,
} from './method.ts'
export {
  type Database,
  definePlugin,
  type Finding,
  type HostAccess,
  type Implementation,
  type Plugin,
  type PluginContext,
  type Reach,
  type Reservation,
  type Secrets,
} from './plugin.ts'
export { cellsCanWrite, trustedFolders, trustedPath, trustedProgram } from './programs.ts'
export {
  type Contribution,
  contribute,
  defineExtensionPoint,
  defineService,
  type ExtensionPoint,
  optional,
  type Service,
} from './refs.ts'
export { defineRoute, type Route, type RouteHandler, type RouteHost, type RouteRequest, routes } from './route.ts'
export type { Rule } from './rule.ts'
export { type SessionRequest, type SessionSummary, sharesWorkspace } from './session.ts'
export type { Environment, Mount, Settings } from './settings.ts'
export { isTaped, type ResponseHead, type Tape, type TapedCall, type Track, tape } from './tape.ts'
