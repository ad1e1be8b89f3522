-- What the console finds an account by. An entry is one word, a space and the username.
CREATE TABLE search_words (
    entry      TEXT PRIMARY KEY,
    account_id TEXT NOT NULL
) /* clustered */;
CREATE INDEX search_words_account ON search_words (account_id, entry);

-- Accounts whose words the program has yet to store.
CREATE TABLE search_backlog (
    account_id TEXT PRIMARY KEY
) /* clustered */;
INSERT INTO search_backlog (account_id) SELECT id FROM accounts;

-- Whose account each deleted one was, for as long as the event log mentions it.
CREATE TABLE deleted_accounts (
    id       TEXT PRIMARY KEY,
    username TEXT NOT NULL,
    at       BIGINT NOT NULL
) /* clustered */;
CREATE INDEX deleted_accounts_username ON deleted_accounts (username, at);
CREATE INDEX deleted_accounts_at ON deleted_accounts (at);
