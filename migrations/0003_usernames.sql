-- A likeness is a keyed hash that look-alike usernames share. It needs the data key, so
-- the program fills it in for the accounts that are already here.
ALTER TABLE accounts ADD COLUMN likeness TEXT NOT NULL DEFAULT '';
CREATE INDEX accounts_likeness ON accounts (likeness);

-- The usernames of deleted accounts, so that none passes to a second person unnoticed.
CREATE TABLE former_usernames (
    id       TEXT PRIMARY KEY, -- a keyed hash
    likeness TEXT NOT NULL
) /* clustered */;
CREATE INDEX former_usernames_likeness ON former_usernames (likeness);
