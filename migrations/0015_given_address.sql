-- An email address as it was given, where that is not its value. Mail goes there.
ALTER TABLE credentials ADD COLUMN given TEXT NOT NULL DEFAULT '';
