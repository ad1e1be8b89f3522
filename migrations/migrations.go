// Package migrations holds the numbered SQL that builds the database. It is
// written for PostgreSQL; package db respells three phrases for SQLite.
//
// Times are Unix milliseconds, with 0 for "never". Flags are 0 or 1.
package migrations

import "embed"

// Files are the migrations, named NUMBER_what.sql.
//
//go:embed *.sql
var Files embed.FS
