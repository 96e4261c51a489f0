// The plugin API. Whatever is exported here is kept in every later release.
export { z } from 'zod'
export type { Call, Caller, Frame, FrameRecord, Notice, Outcome, Principal, Session, TaskMode } from './api/call.ts'
export { ConfigError, type ErrorCode, type Failure, HostError, messageOf } from './api/errors.ts'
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
} from './api/method.ts'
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
} from './api/plugin.ts'
export {
  type Contribution,
  contribute,
  defineExtensionPoint,
  defineService,
  type ExtensionPoint,
  optional,
  type Service,
} from './api/refs.ts'
export { isTaped, type ResponseHead, type Tape, type TapedCall, type Track, tape } from './api/tape.ts'
export type { Config } from './config/schema.ts'
export type { Environment, Launch, Mount, Settings } from './config/settings.ts'
export type { CallOptions, Connection, SessionHandle } from './connection.ts'
export { Countdown } from './countdown.ts'
export { hostOf, toDomain } from './egress/addresses.ts'
export type { Egress, EgressRequest } from './egress/egress.ts'
export type { Host, PluginSummary } from './host.ts'
export { newId } from './ids.ts'
export { parseJson, quoteBigInts, stringifyJson, unquoteBigInts } from './json.ts'
export { type Allowlist, narrowAllowlist } from './policy/allowlist.ts'
export type { Answer, Answered, Approval } from './policy/approval.ts'
export type { ChildPolicy } from './policy/child-policy.ts'
export { escapeGlob, globSource } from './policy/glob.ts'
export type { Rule } from './policy/rules.ts'
export { cellsCanWrite, findProgram, trustedFolders, trustedPath, trustedProgram } from './programs.ts'
export { maskPlainSecrets, maskSecrets, showInFull } from './redact.ts'
export type { AuditFilter, AuditRow } from './runtime/audit.ts'
export type { HostEvent } from './runtime/events.ts'
export type { FrameRequest } from './runtime/frames.ts'
export type { SessionRequest, SessionSummary } from './runtime/sessions.ts'
export { isLocal } from './store/file-system.ts'
export { jsonColumn } from './store/json-column.ts'
export { type FileLock, waitForLock } from './store/lock.ts'
export { makeFolder, replaceFile, syncFileSystem, syncToDisk } from './store/sync.ts'
export { clip, didYouMean } from './wording.ts'
