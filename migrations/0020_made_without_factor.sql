-- An administrator made the account, and none of its factors worked at the time.
-- Older accounts do not count, since nothing says for sure that they were never used.
ALTER TABLE accounts ADD COLUMN made_without_factor INTEGER NOT NULL DEFAULT 0;
