ALTER TABLE disputes ADD COLUMN disputed TEXT NOT NULL DEFAULT '[]'; -- JSON: the values in dispute
