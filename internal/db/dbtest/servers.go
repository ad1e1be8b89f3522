package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The variables that scripts/with-servers sets.
const (
	postgresVariable = "TEST_POSTGRES_URL"
	redisVariable    = "TEST_REDIS_URL"
)

// OnPostgres reports whether the suite is running on PostgreSQL.
func OnPostgres() bool { return os.Getenv(postgresVariable) != "" }

func need(t testing.TB, variable string) string {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" {
		t.Skipf("%s is not set: run make test-postgres", variable)
	}
	return address
}

// RedisURL names the Redis server, or skips the test. Tests can share it, since each
// installation hashes its keys under a secret of its own.
func RedisURL(t testing.TB) string {
	t.Helper()
	return need(t, redisVariable)
}

// PostgresURL names a new, empty schema that lasts as long as the test, or skips the test.
func PostgresURL(t testing.TB) string {
	t.Helper()
	server := need(t, postgresVariable)
	address, err := url.Parse(server)
	if err != nil {
		t.Fatalf("%s is not a URL", postgresVariable)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	options := address.Query()
	options.Set("search_path", schema)
	address.RawQuery = options.Encode()
	return address.String()
}

// Exec runs statements on PostgreSQL, on a connection of their own.
func Exec(t testing.TB, address, statements string) {
	t.Helper()
	ctx := context.Background() // the test's own has ended by the time it cleans up
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statements); err != nil {
		t.Fatal(err)
	}
}
