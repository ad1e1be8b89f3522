CREATE TABLE api_keys (
    id          TEXT PRIMARY KEY, -- a keyed hash of the key
    name        TEXT NOT NULL UNIQUE,
    permissions TEXT NOT NULL, -- comma-separated
    created     BIGINT NOT NULL,
    created_by  TEXT NOT NULL,
    used        BIGINT NOT NULL DEFAULT 0,
    used_from   TEXT NOT NULL DEFAULT ''
) /* clustered */;

-- The results of API requests that carried an Idempotency-Key.
CREATE TABLE api_results (
    id         TEXT PRIMARY KEY, -- a keyed hash of the API key and the idempotency key
    account_id TEXT NOT NULL,    -- whom the result is about, if anyone
    request    TEXT NOT NULL,    -- a keyed hash
    result     BYTEA NOT NULL,   -- encrypted
    expires    BIGINT NOT NULL
) /* clustered */;
CREATE INDEX api_results_account ON api_results (account_id);
