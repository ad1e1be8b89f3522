-- Strangers' wrong passwords on the whole server, under the end of the minute that they came in.
CREATE TABLE verdict_minutes (
    minute BIGINT PRIMARY KEY,
    wrong  INTEGER NOT NULL
) /* clustered */;
