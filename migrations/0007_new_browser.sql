-- A new browser that a text alone signed in has a cooling-off of its own. Its sessions and grants
-- each keep a copy, since they outlive a browser that is forgotten.
ALTER TABLE devices ADD COLUMN cooling_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cooling_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE grants ADD COLUMN cooling_until BIGINT NOT NULL DEFAULT 0;

-- Set for a sign-in by a typed number and one code.
ALTER TABLE sessions ADD COLUMN one_factor INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET one_factor = 1 WHERE methods IN ('sms', 'totp', 'recovery');
