-- Set while a freeze or a recovery has taken a password away, so that in code mode its owner is asked for another.
ALTER TABLE accounts ADD COLUMN password_void INTEGER NOT NULL DEFAULT 0;
