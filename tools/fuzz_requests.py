"""The fuzzer's seeds of what clients and workers send."""

import gzip
import json

_PACKED = gzip.compress(b"a=1&b=%20+c", mtime=0)
_HTTP = [
    b"GET /files/a%20b/c?x=1&y=%C3%A9 HTTP/1.1\r\nHost: h\r\n\r\nHEAD /files/ HTTP/1.0\r\n\r\n",
    b"POST /tables/t/rows HTTP/1.1\r\nIdempotency-Key:  k%41 \r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\na=1",
    b"POST /tables/t/rows HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n3\r\na=1\r\n0\r\n\r\n",
    b"POST /tables/t/rows HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(_PACKED), _PACKED),
]

_NESTED = {"type": "map", "key-id": 3, "key": "string", "value-id": 4, "value": "decimal(9,2)", "value-required": False}
_SCHEMA = {
    "type": "struct",
    "identifier-field-ids": [1],
    "fields": [
        {"id": 1, "name": "n", "type": "long", "required": True},
        {"id": 2, "name": "m", "type": _NESTED, "required": False},
    ],
}
_SPEC = {"spec-id": 1, "fields": [{"source-id": 1, "field-id": 1000, "name": "b", "transform": "bucket[4]"}]}
_SORT_FIELD = {"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}
_ORDER = {"order-id": 1, "fields": [_SORT_FIELD]}
_SNAPSHOT = {
    "snapshot-id": 7,
    "sequence-number": 1,
    "timestamp-ms": 1768438923000,
    "manifest-list": "/t/metadata/list.avro",
    "summary": {"operation": "append"},
}
_UPDATES: list[list[dict[str, object]]] = [
    [{"action": "add-schema", "schema": _SCHEMA}, {"action": "set-current-schema", "schema-id": -1}],
    [{"action": "add-spec", "spec": _SPEC}, {"action": "set-default-spec", "spec-id": -1}],
    [{"action": "add-sort-order", "sort-order": _ORDER}, {"action": "set-default-sort-order", "sort-order-id": -1}],
    [{"action": "set-properties", "updates": {"a": "1"}}, {"action": "upgrade-format-version", "format-version": 3}],
    [
        {"action": "add-snapshot", "snapshot": _SNAPSHOT},
        {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": 7},
        {"action": "remove-snapshots", "snapshot-ids": [6]},
    ],
]
_REQUIREMENTS = [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": None}]
_REST = [
    "c" + json.dumps({"schema": _SCHEMA, "partition-spec": _SPEC, "write-order": _ORDER, "properties": {"a": "1"}}),
    *(json.dumps({"requirements": _REQUIREMENTS, "updates": updates}) for updates in _UPDATES),
]

_ACCESS = [
    "CREATE USER IF NOT EXISTS ann;",
    "CREATE TOKEN FOR ann EXPIRES IN 30 DAYS",
    "REVOKE TOKEN 'abc'",
    'GRANT analyst TO "A b"',
    "GRANT SELECT (id, total), UPDATE (note) ON sales.orders TO ann",
    "REVOKE CREATE ON LOCATION 's3://bucket/team' FROM team",
    "CREATE OR REPLACE POLICY eu ON orders FOR a, b USING (region = 'eu')",
    "ALTER TABLE orders ALTER COLUMN card SET MASK '*' || right(card, 4) FOR analyst",
    "DROP ROLE IF EXISTS analyst",
]

# All is empty, but a table has a partition spec.
_EMPTY_PIN = bytes(10) + b"\2" + bytes(80)
_MESSAGES = [
    b"s" + _EMPTY_PIN,
    b"t" + _EMPTY_PIN,
    b"r" + bytes(80),
    b"6:head a0:5:get a3:1:x7:list a\x0014:1:b1:11:20:1:/",
]

REQUEST_SEEDS = {
    "http": _HTTP,
    "rest": [text.encode() for text in _REST],
    "access": [text.encode() for text in _ACCESS],
    "messages": _MESSAGES,
}
