import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core'
import { maskedColumns } from '#sdk'
import type { Plan, Review } from './methods.ts'

export const plans = sqliteTable('progress_plans', {
  plan_id: text().primaryKey(),
  session_id: text().notNull(),
  frame_id: text().notNull(),
  title: text().notNull(),
  status: text().$type<Plan['status']>().notNull(),
  steps: text({ mode: 'json' }).$type<Plan['steps']>().notNull(),
  created_at: integer().notNull(),
})

export const reviews = sqliteTable('progress_reviews', {
  review_id: text().primaryKey(),
  session_id: text().notNull(),
  plan_id: text(),
  verdict: text().$type<Review['verdict']>().notNull(),
  summary: text().notNull(),
  reviewer: text(),
  created_at: integer().notNull(),
})

export const masks = [maskedColumns(plans, ['title', 'steps']), maskedColumns(reviews, ['summary', 'reviewer'])]

export const migrations = [
  `CREATE TABLE progress_plans (
     plan_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     frame_id TEXT NOT NULL, title TEXT NOT NULL, status TEXT NOT NULL, steps TEXT NOT NULL,
     created_at INTEGER NOT NULL);
   CREATE INDEX progress_plans_by_session ON progress_plans (session_id);

   CREATE TABLE progress_reviews (
     review_id TEXT PRIMARY KEY, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
     plan_id TEXT, verdict TEXT NOT NULL, summary TEXT NOT NULL, reviewer TEXT,
     created_at INTEGER NOT NULL);
   CREATE INDEX progress_reviews_by_session ON progress_reviews (session_id);`,
]
