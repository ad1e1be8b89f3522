-- Since when a browser is known. Its sessions and grants each keep a copy, since they outlive a browser
-- that is forgotten. For those stored before now, the earliest time on record stands in.
ALTER TABLE devices ADD COLUMN known_since BIGINT NOT NULL DEFAULT 0;
UPDATE devices SET known_since = seen;
ALTER TABLE sessions ADD COLUMN known_since BIGINT NOT NULL DEFAULT 0;
UPDATE sessions SET known_since = authenticated;
ALTER TABLE grants ADD COLUMN known_since BIGINT NOT NULL DEFAULT 0;
UPDATE grants SET known_since = authenticated;

-- Forgetting a browser leaves this as it is, so an intruder cannot hide that way.
ALTER TABLE accounts ADD COLUMN newest_browser BIGINT NOT NULL DEFAULT 0;
UPDATE accounts SET newest_browser = (SELECT MAX(seen) FROM devices WHERE devices.account_id = accounts.id)
WHERE id IN (SELECT account_id FROM devices);

ALTER TABLE events ADD COLUMN client_id TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN known_since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN cooling_until BIGINT NOT NULL DEFAULT 0;
