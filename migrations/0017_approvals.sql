-- What apps have asked people to approve.
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    key_id     TEXT NOT NULL,   -- the API key that asked
    request    BYTEA NOT NULL,  -- encrypted: the text, and all else that the app sent
    status     TEXT NOT NULL,
    factor     TEXT NOT NULL,
    reported   INTEGER NOT NULL, -- the person said that it was not them
    created    BIGINT NOT NULL,
    answered   BIGINT NOT NULL,
    redeemed   BIGINT NOT NULL,
    due        BIGINT NOT NULL, -- when the time to answer it ends, and then the time to redeem it
    expires    BIGINT NOT NULL  -- when it is forgotten
) /* clustered */;
CREATE INDEX approvals_account ON approvals (account_id);
CREATE INDEX approvals_open ON approvals (due) WHERE status IN ('pending', 'approved');

-- Wrong codes that a session has given for approvals.
ALTER TABLE sessions ADD COLUMN approval_failures INTEGER NOT NULL DEFAULT 0;

-- How an approval stood after the event, as JSON.
ALTER TABLE events ADD COLUMN approval TEXT NOT NULL DEFAULT '';
