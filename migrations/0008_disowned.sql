-- Texts stay off whatever else happens to a number, so that is no longer one of its states.
ALTER TABLE credentials ADD COLUMN texts_off INTEGER NOT NULL DEFAULT 0;
UPDATE credentials SET texts_off = 1, state = '' WHERE state = 'no_texts';
-- Suspending a number used to forget that its texts were off.
UPDATE credentials SET texts_off = 1 WHERE state = 'suspended' AND EXISTS (
    SELECT 1 FROM credentials AS earlier WHERE earlier.account_id = credentials.account_id
    AND earlier.value = credentials.value AND earlier.removed_in = credentials.added_in AND earlier.texts_off = 1
);

-- The version in which a disowned factor was shown, and so signed in again.
ALTER TABLE credentials ADD COLUMN confirmed_in BIGINT NOT NULL DEFAULT 0;

-- The name from before the latest browser to set it, and the name that undoing a change puts back.
ALTER TABLE accounts ADD COLUMN former_name TEXT NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN renamed_by TEXT NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN renamed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE changes ADD COLUMN name_before TEXT NOT NULL DEFAULT '';
UPDATE changes SET name_before = COALESCE((SELECT name FROM accounts WHERE id = changes.account_id), '');

-- A lifting of a freeze that needs a disowned factor, and so waits.
CREATE TABLE liftings (
    account_id    TEXT PRIMARY KEY,
    proofs        TEXT NOT NULL, -- the ids of the credentials that were shown, comma-separated
    password_hash TEXT NOT NULL,
    ready         BIGINT NOT NULL -- 0 once it has been called off
) /* clustered */;
CREATE INDEX liftings_ready ON liftings (ready) WHERE ready > 0;
