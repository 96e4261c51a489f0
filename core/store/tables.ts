import { integer, real, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { type Approval, answerScopes, approvalStatuses } from '../../sdk/approval.ts'
import { type Principal, type Remote, taskModes } from '../../sdk/call.ts'
import type { ChildPolicy } from '../../sdk/child-policy.ts'
import { decisions } from '../../sdk/method.ts'
import { type Rule, ruleScopes } from '../../sdk/rule.ts'

export const sessions = sqliteTable('sessions', {
  id: text().primaryKey(),
  name: text(),
  project: text().notNull(),
  user: text().notNull(),
  mode: text({ enum: taskModes }).notNull(),
  /** Null when the session has a workspace of its own in the data folder. */
  workspace: text(),
  /** The process that holds the session. */
  owner: text(),
  created_at: integer().notNull(),
  /** A client has worked in it, so what is allowed for the session is that client's. */
  had_client: integer({ mode: 'boolean' }).notNull().default(false),
  remote: text({ mode: 'json' }).$type<Remote>(),
})

/** Whose each deleted session was, so that its audit rows stay theirs. A trigger fills it. */
export const deletedSessions = sqliteTable('deleted_sessions', {
  id: text().notNull(),
  user: text().notNull(),
  name: text(),
})

export const frames = sqliteTable('frames', {
  id: text().primaryKey(),
  session_id: text().notNull(),
  parent_id: text(),
  name: text(),
  depth: integer().notNull(),
  policy: text({ mode: 'json' }).$type<ChildPolicy>(),
  created_at: integer().notNull(),
})

export const processes = sqliteTable('processes', {
  id: text().primaryKey(),
  description: text().notNull(),
  /** Those of its config. */
  rules: text({ mode: 'json' }).$type<readonly Rule[]>(),
})

export const reservations = sqliteTable('reservations', {
  id: text().primaryKey(),
  process: text().notNull(),
})

export const events = sqliteTable('events', {
  id: integer().primaryKey(),
  session_id: text().notNull(),
  type: text().notNull(),
  data: text({ mode: 'json' }).$type<Record<string, unknown>>().notNull(),
  at: integer().notNull(),
})

export const audit = sqliteTable('audit', {
  id: integer().primaryKey(),
  at: integer().notNull(),
  method: text().notNull(),
  caller: text().notNull(),
  surface: text().notNull(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  action_id: text().notNull(),
  decision_id: text(),
  effect: text(),
  resources: text({ mode: 'json' }).$type<string[]>().notNull(),
  args: text().notNull(),
  /** `started` is left behind only by a host that died during the call. */
  status: text({ enum: ['started', 'ok', 'error'] }).notNull(),
  error_code: text(),
  duration_ms: real(),
  result_shape: text(),
  result_sha256: text(),
  detail: text({ mode: 'json' }).$type<object>(),
})

export const rules = sqliteTable('rules', {
  id: text().primaryKey(),
  scope: text({ enum: ruleScopes }).notNull(),
  scope_id: text(),
  method: text().notNull(),
  target: text().notNull(),
  decision: text({ enum: decisions }).notNull(),
  created_by: text().notNull(),
})

export const approvals = sqliteTable('approvals', {
  id: text().primaryKey(),
  session_id: text().notNull(),
  action_id: text().notNull(),
  user: text().notNull(),
  project: text().notNull(),
  method: text().notNull(),
  target: text().notNull(),
  title: text().notNull(),
  input: text({ mode: 'json' }).notNull(),
  /** Tells a repeat of the call from any other, without keeping its unmasked input. */
  fingerprint: text().notNull(),
  suggested_patterns: text({ mode: 'json' }).$type<string[]>().notNull(),
  scopes: text({ mode: 'json' }).$type<Approval['scopes']>().notNull(),
  sub_agent: text(),
  dangerous: integer({ mode: 'boolean' }).notNull(),
  /** The process in which the call is waiting. */
  process: text().notNull(),
  status: text({ enum: approvalStatuses }).notNull(),
  scope: text({ enum: answerScopes }),
  decided_by: text(),
  created_at: integer().notNull(),
  expires_at: integer().notNull(),
  /** Set when it was allowed after that process had stopped, until a fresh call uses it. */
  admits_until: integer(),
})

export const grantedDomains = sqliteTable('granted_domains', {
  session_id: text().notNull(),
  domain: text().notNull(),
})

export const waitingNotices = sqliteTable('waiting_notices', {
  session_id: text().notNull(),
  reader: text({ enum: ['cell', 'call'] }).notNull(),
  kind: text().notNull(),
  message: text().notNull(),
})

export const tokens = sqliteTable('tokens', {
  id: text().primaryKey(),
  sha256: text().notNull(),
  user: text().notNull(),
  kind: text().$type<Principal['kind']>().notNull(),
  label: text(),
  created_at: integer().notNull(),
  revoked_at: integer(),
  expires_at: integer(),
  /** For a browser's token, that of the token which signed it in. It holds only while that one does. */
  parent_sha256: text(),
  /** The one running host that accepts it. Null if any does. */
  issuer: text(),
})

export const coreMigrations = [
  `CREATE TABLE sessions (
     id TEXT PRIMARY KEY, name TEXT, project TEXT NOT NULL, user TEXT NOT NULL, mode TEXT NOT NULL,
     workspace TEXT, owner TEXT, created_at INTEGER NOT NULL);
   CREATE UNIQUE INDEX sessions_by_name ON sessions (name, user, project);
   CREATE INDEX sessions_by_owner ON sessions (owner) WHERE owner IS NOT NULL;

   CREATE TABLE frames (
     id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     parent_id TEXT, name TEXT, depth INTEGER NOT NULL, policy TEXT, created_at INTEGER NOT NULL);
   CREATE INDEX frames_by_session ON frames (session_id);

   CREATE TABLE processes (id TEXT PRIMARY KEY, description TEXT NOT NULL);

   CREATE TABLE events (
     id INTEGER PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     type TEXT NOT NULL, data TEXT NOT NULL, at INTEGER NOT NULL);
   CREATE INDEX events_by_session ON events (session_id);

   -- No foreign key: the audit outlives the sessions that it describes.
   CREATE TABLE audit (
     id INTEGER PRIMARY KEY, at INTEGER NOT NULL, method TEXT NOT NULL, caller TEXT NOT NULL,
     surface TEXT NOT NULL, session_id TEXT NOT NULL, frame_id TEXT NOT NULL,
     action_id TEXT NOT NULL, decision_id TEXT, effect TEXT, resources TEXT NOT NULL,
     args TEXT NOT NULL, status TEXT NOT NULL, error_code TEXT, duration_ms REAL,
     result_shape TEXT, result_sha256 TEXT, detail TEXT);

   CREATE TABLE rules (
     id TEXT PRIMARY KEY, scope TEXT NOT NULL, scope_id TEXT, method TEXT NOT NULL,
     target TEXT NOT NULL, decision TEXT NOT NULL, created_by TEXT NOT NULL);

   CREATE TABLE approvals (
     id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     action_id TEXT NOT NULL, user TEXT NOT NULL, project TEXT NOT NULL, method TEXT NOT NULL,
     target TEXT NOT NULL, title TEXT NOT NULL, input TEXT NOT NULL, fingerprint TEXT NOT NULL,
     suggested_patterns TEXT NOT NULL, scopes TEXT NOT NULL, sub_agent TEXT,
     dangerous INTEGER NOT NULL, process TEXT NOT NULL, status TEXT NOT NULL, scope TEXT,
     decided_by TEXT, created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, admits_until INTEGER);
   CREATE INDEX approvals_by_session ON approvals (session_id, admits_until);
   CREATE INDEX approvals_by_status ON approvals (status);

   CREATE TABLE granted_domains (
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, domain TEXT NOT NULL,
     PRIMARY KEY (session_id, domain));

   CREATE TABLE tokens (
     id TEXT PRIMARY KEY, sha256 TEXT NOT NULL UNIQUE, user TEXT NOT NULL, kind TEXT NOT NULL,
     label TEXT, created_at INTEGER NOT NULL, revoked_at INTEGER);`,

  'CREATE TABLE reservations (id TEXT PRIMARY KEY, process TEXT NOT NULL);',

  `ALTER TABLE tokens ADD expires_at INTEGER;
   ALTER TABLE tokens ADD parent_sha256 TEXT;
   ALTER TABLE tokens ADD issuer TEXT;`,

  `CREATE TABLE waiting_notices (
     session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, reader TEXT NOT NULL,
     kind TEXT NOT NULL, message TEXT NOT NULL);
   CREATE INDEX waiting_notices_by_session ON waiting_notices (session_id, reader);`,

  `CREATE TABLE deleted_sessions (id TEXT NOT NULL, user TEXT NOT NULL, name TEXT, PRIMARY KEY (user, id));
   CREATE TRIGGER remember_deleted_session AFTER DELETE ON sessions BEGIN
     INSERT OR IGNORE INTO deleted_sessions VALUES (old.id, old.user, old.name);
   END;
   -- Only a session's own user, or an administrator, can have called in it.
   INSERT INTO deleted_sessions (id, user)
     SELECT DISTINCT session_id, caller FROM audit WHERE session_id <> '' AND session_id NOT IN (SELECT id FROM sessions);

   ALTER TABLE sessions ADD had_client INTEGER NOT NULL DEFAULT 0;
   UPDATE sessions SET had_client = 1 WHERE id IN (SELECT session_id FROM audit WHERE surface = 'mcp') OR name = 'mcp-remote';

   UPDATE tokens SET issuer = 'a host that has stopped' WHERE issuer IS NULL AND expires_at IS NOT NULL;`,

  'ALTER TABLE sessions ADD remote TEXT;',

  'ALTER TABLE processes ADD rules TEXT;',
]
