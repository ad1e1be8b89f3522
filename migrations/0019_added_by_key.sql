-- An API key chose this account's first contacts. Unlike invited_by_key, it is never cleared.
ALTER TABLE accounts ADD COLUMN added_by_key INTEGER NOT NULL DEFAULT 0;
UPDATE accounts SET added_by_key = 1 WHERE invited_by_key = 1;
