-- Support staff may use a part of the console. No account is both that and an administrator.
ALTER TABLE accounts ADD COLUMN is_support INTEGER NOT NULL DEFAULT 0;
CREATE INDEX accounts_support ON accounts (id) WHERE is_support = 1;

-- An API key may correct only an invitation, and lift only a disabling, that came from a key.
ALTER TABLE accounts ADD COLUMN invited_by_key INTEGER NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN disabled_by_key INTEGER NOT NULL DEFAULT 0;
