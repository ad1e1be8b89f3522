-- Passwords for git, WebDAV and scripts, each for one person and one protected host.
CREATE TABLE app_passwords (
    id         TEXT PRIMARY KEY, -- a keyed hash of the host and the password
    account_id TEXT NOT NULL,
    host       TEXT NOT NULL,
    label      TEXT NOT NULL,
    methods    TEXT NOT NULL, -- of the sign-in that made it, comma-separated
    created    BIGINT NOT NULL,
    used       BIGINT NOT NULL DEFAULT 0
) /* clustered */;
CREATE INDEX app_passwords_account ON app_passwords (account_id);

-- The protected hosts that a session has entered, so that each leaves one event.
CREATE TABLE entries (
    id         TEXT PRIMARY KEY, -- a keyed hash of the session and the host
    account_id TEXT NOT NULL,
    expires    BIGINT NOT NULL
) /* clustered */;
CREATE INDEX entries_account ON entries (account_id);

-- The sessions that OpenID Connect apps may still be keeping, which can outlive any grant.
CREATE TABLE app_sessions (
    account_id TEXT NOT NULL,
    client_id  TEXT NOT NULL,
    session_id TEXT NOT NULL, -- '*' stands for those that there was no room for
    device_id  TEXT NOT NULL,
    started    BIGINT NOT NULL,
    judged_by  TEXT NOT NULL, -- the app's groups when it last admitted the account; '' once the account changes
    sid_suffix TEXT NOT NULL, -- sets it apart from an earlier sign-in whose logout was still owed
    PRIMARY KEY (account_id, client_id, session_id)
) /* clustered */;
CREATE INDEX app_sessions_judged ON app_sessions (client_id, judged_by);

-- Ended app sessions that their apps have yet to hear of. They outlive a deleted account.
CREATE TABLE logouts (
    client_id  TEXT NOT NULL,
    subject    TEXT NOT NULL,
    session_id TEXT NOT NULL,
    sid_suffix TEXT NOT NULL,
    failures   INTEGER NOT NULL,
    due        BIGINT NOT NULL, -- the end of a lease, or of the wait after a failure
    expires    BIGINT NOT NULL,
    PRIMARY KEY (client_id, subject, session_id, sid_suffix)
) /* clustered */;
CREATE INDEX logouts_due ON logouts (client_id, due);

-- The latest refresh token, encrypted, for an app that asks for it twice.
ALTER TABLE grants ADD COLUMN successor BYTEA;
