-- Spark rounds a division of decimals at its sixth place, so what is divided here has no remainder left.
CREATE TEMP FUNCTION quotient(a DECIMAL(38, 0), b DECIMAL(38, 0)) RETURNS DECIMAL(38, 0) RETURN (a - a % b) / b;

-- a / b, rounded half away from zero.
CREATE TEMP FUNCTION rounded(a DECIMAL(38, 0), b DECIMAL(38, 0)) RETURNS DECIMAL(38, 0)
RETURN IF((a < 0) = (b < 0), 1, -1) * quotient(2 * abs(a) + abs(b), 2 * abs(b));

-- Takes a part, which may be null, off a positive number, and never goes below zero.
CREATE TEMP FUNCTION less(number DECIMAL(38, 0), part DECIMAL(38, 0)) RETURNS DECIMAL(38, 0)
RETURN IF(number > 0, greatest(number - coalesce(part, 0), 0), number);

-- An amount in the board's currency. One whose currency has no rate is worth nothing.
CREATE TEMP FUNCTION converted(amount DECIMAL(18, 0), currency STRING, rate BIGINT, has_money BOOLEAN, has_rates BOOLEAN) RETURNS DECIMAL(38, 0)
RETURN CASE WHEN NOT has_money THEN 0 WHEN currency = '' OR NOT has_rates THEN amount
  ELSE rounded(amount * CAST(coalesce(rate, 0) AS DECIMAL(16, 0)), 1000000000) END;

-- An order with the same id but both another buyer and another time is a second shop's.
CREATE TEMP FUNCTION is_same_order(buyer STRING, ms BIGINT, other_buyer STRING, other_ms BIGINT) RETURNS BOOLEAN
RETURN coalesce(buyer = other_buyer, TRUE) OR ms = other_ms;

CREATE TEMP FUNCTION clamped(units BIGINT, cap BIGINT) RETURNS BIGINT RETURN least(greatest(units, -cap), cap);

-- A whole number with a point before its last digits, and without trailing zeros.
CREATE TEMP FUNCTION written(number DECIMAL(38, 0), places INT) RETURNS STRING
RETURN concat(IF(number < 0, '-', ''), regexp_replace(overlay(lpad(abs(number), 39, '0') PLACING '.' FROM 40 - places FOR 0), '^0+(?=\\d)|\\.?0*$', ''));
