-- Numbers in spellings that limits/phone.go now respells. One stays as it is if another
-- account has the new spelling.

-- Argentina, without the 9.
UPDATE credentials SET value = '+549' || substr(value, 4)
WHERE kind = 'phone' AND value <> '' AND value >= '+541' AND value < '+544' AND length(value) = 13
    AND NOT EXISTS (SELECT 1 FROM credentials AS other WHERE other.value = '+549' || substr(credentials.value, 4)
        AND other.value <> '' AND other.account_id <> credentials.account_id);

-- Gabon, as it was until 2019: with the 0, and then without.
UPDATE credentials SET value = '+241' || substr(value, 6)
WHERE kind = 'phone' AND value <> '' AND value >= '+2410' AND value < '+2411' AND length(value) = 12
    AND substr(value, 6, 1) IN ('2', '4', '5', '6', '7')
    AND NOT EXISTS (SELECT 1 FROM credentials AS other WHERE other.value = '+241' || substr(credentials.value, 6)
        AND other.value <> '' AND other.account_id <> credentials.account_id);

UPDATE credentials SET value = '+2416' || substr(value, 5)
WHERE kind = 'phone' AND value <> '' AND value >= '+241' AND value < '+242' AND length(value) = 11
    AND substr(value, 5, 1) IN ('2', '5', '6')
    AND NOT EXISTS (SELECT 1 FROM credentials AS other WHERE other.value = '+2416' || substr(credentials.value, 5)
        AND other.value <> '' AND other.account_id <> credentials.account_id);

UPDATE credentials SET value = '+2417' || substr(value, 5)
WHERE kind = 'phone' AND value <> '' AND value >= '+241' AND value < '+242' AND length(value) = 11
    AND substr(value, 5, 1) IN ('4', '7')
    AND NOT EXISTS (SELECT 1 FROM credentials AS other WHERE other.value = '+2417' || substr(credentials.value, 5)
        AND other.value <> '' AND other.account_id <> credentials.account_id);
