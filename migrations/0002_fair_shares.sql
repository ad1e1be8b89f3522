-- Only an account that signed itself up counts as young. Such an account was set up at the
-- very moment of its making.
ALTER TABLE accounts ADD COLUMN self_made INTEGER NOT NULL DEFAULT 0;
UPDATE accounts SET self_made = 1 WHERE setup_until > 0 AND is_admin = 0 AND EXISTS (
    SELECT 1 FROM events
    WHERE events.account_id = accounts.id AND events.kind = 'account_set_up' AND events.at = accounts.created
);

-- The outbox serves senders in turn: messages leave in order of place.
ALTER TABLE outbox ADD COLUMN sender TEXT NOT NULL DEFAULT ''; -- a keyed hash
ALTER TABLE outbox ADD COLUMN place BIGINT NOT NULL DEFAULT 0;
CREATE INDEX outbox_sender ON outbox (sender, place) WHERE state = 'queued';
CREATE INDEX outbox_place ON outbox (channel, place, due) WHERE state = 'queued';

CREATE TABLE password_hours (
    hour  BIGINT PRIMARY KEY,
    wrong BIGINT NOT NULL, -- passwords whose sender was told that they were wrong
    blind BIGINT NOT NULL  -- passwords, right or wrong, that got no verdict
) /* clustered */;
