CREATE TABLE places (
    id       INT PRIMARY KEY,
    offers   SET('food', 'beds', 'fuel'),
    hours    JSON,
    location POINT,
    map_text VARCHAR(40) AS (ST_AsText(location))
);
