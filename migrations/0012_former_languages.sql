-- For sweeping away former languages once notices no longer carry them.
CREATE INDEX accounts_former_languages ON accounts (former_until) WHERE former_until > 0;
