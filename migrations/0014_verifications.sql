-- Codes that backends have had texted to phone numbers.
CREATE TABLE verifications (
    id      TEXT PRIMARY KEY,
    key_id  TEXT NOT NULL,
    asker   TEXT NOT NULL,  -- a keyed hash of what a resend must repeat
    state   BYTEA NOT NULL, -- encrypted
    expires BIGINT NOT NULL
) /* clustered */;
CREATE INDEX verifications_asker ON verifications (asker);

-- The device tokens that right codes have earned.
CREATE TABLE verified_devices (
    id         TEXT PRIMARY KEY,
    number_id  TEXT NOT NULL, -- a keyed hash of the API key's name and the number
    token_hash TEXT NOT NULL,
    created    BIGINT NOT NULL,
    expires    BIGINT NOT NULL
) /* clustered */;
CREATE INDEX verified_devices_number ON verified_devices (number_id);

-- A hold that a verification began names its key, and can be found by its number.
ALTER TABLE holds ADD COLUMN api_key TEXT NOT NULL DEFAULT '';
ALTER TABLE holds ADD COLUMN number_id TEXT NOT NULL DEFAULT ''; -- a keyed hash
ALTER TABLE holds ADD COLUMN number_end TEXT NOT NULL DEFAULT '';
CREATE INDEX holds_number ON holds (number_id, id) WHERE number_id <> '';
