"""Sound inputs, from which the fuzzer starts."""

import shutil
import struct
from pathlib import Path

from tools.build import build, executable
from tools.process import ROOT, run_quietly

_TABLES = {
    "delta": "'delta.enableChangeDataFeed' = 'true', 'delta.columnMapping.mode' = 'name'",
    "iceberg": "'format-version' = '3'",
    "hudi_6": "'format-version' = '6'",
    "hudi_9": "'format-version' = '9'",
}
_HISTORY = """
CREATE TABLE {0} (id BIGINT PRIMARY KEY, day DATE, d DECIMAL(9, 2) DEFAULT 1,
                  s STRUCT(l VARCHAR[], m MAP(VARCHAR, INT)))
  USING {1} PARTITIONED BY (day) TBLPROPERTIES ({2});
INSERT INTO {0} SELECT range, '2026-01-15', range, {{l: ['a'], m: MAP {{'k': 1}}}} FROM range(100);
UPDATE {0} SET d = 2 WHERE id = 1;
DELETE FROM {0} WHERE id % 7 = 0 OR id > 60;
"""
_EXPRESSIONS = (
    "n > 0 AND s RLIKE '^a+' OR s LIKE 'b%'",
    "CASE WHEN n IN (1, 2) THEN date_format(d, 'yyyy-MM') ELSE substring(s, 1, 2) END",
    "round(CAST(n AS DECIMAL(10, 2)) / 3.5, 1) + year(d)",
)
_BINLOG_COLUMNS = b"\5\xf6\x13\xfe\x0f\xf5\x08\4\2\2\xf7\1\3\0\1"
_BINLOG_ROW = b"\0\x7e\xcd\x7f\xff\xff\xff\2\2hi\x0d\0\1\0\x0c\0\x0b\0\1\0\5\7\0k"


def make_lake(folder: Path) -> Path:
    """Returns the folder of its tables."""
    build(["lakelet", "record_files"], preset="release", quiet=True)
    shutil.rmtree(folder, ignore_errors=True)
    script = "".join(_HISTORY.format(name, name.split("_")[0], properties) for name, properties in _TABLES.items())
    run_quietly([executable("lakelet", "release"), "sql", "--lake", folder, script])
    # Hardly any change to compressed bytes gets past the decompressor.
    for file in folder.glob("main/iceberg/metadata/*.avro"):
        run_quietly([executable("record_files", "release"), "copy", file, file, "null"])
    return folder / "main"


def seeds(lake: Path) -> dict[str, list[bytes]]:
    """By target. tests/fuzz/ says how each reads its input."""

    def contents(pattern: str) -> list[bytes]:
        return [file.read_bytes() for file in sorted(lake.glob(pattern)) if file.is_file()]

    def replacements(pattern: str) -> list[bytes]:
        files = (file for file in sorted(lake.glob(pattern)) if file.is_file() and file.stat().st_size)
        own = (file for file in files if file.suffix != ".parquet" and "_lakelet" not in file.parts)
        return [b"%b\n%b" % (bytes(file.relative_to(lake)), file.read_bytes()) for file in own]

    blocks = (block for file in sorted(ROOT.glob("tests/sql/**/*.test")) for block in file.read_text().split("\n\n"))
    statements = [block.split("\n", 1)[1].split("----")[0] for block in blocks if block.startswith("statement ok\n")]
    change = b"w" + bytes(24)
    return {
        "avro": contents("iceberg/metadata/*.avro"),
        "vector": [file[5:-4] for file in contents("delta/**/deletion_vector*.bin")],
        "puffin": contents("iceberg/**/*.puffin"),
        "index": contents("delta/_lakelet/**/*"),
        "dialect": [text.encode() for text in (*statements[::5], *(f"={text}" for text in _EXPRESSIONS))],
        "pgoutput": [
            change + b"U\0\0\0\7K\0\2t\0\0\0\1knN\0\2uu",
            change + b"R\0\0\0\7public\0t\0d\0\1\1id\0\0\0\0\x14\xff\xff\xff\xff",
            b'c-12.5\t\\N\t\\\\x00ff\t2026-01-15 01:02:03.5+00\t[1:2]={"0044-03-15 BC",NULL}\n',
        ],
        "binlog": [
            b"rdecimal(4,2);time(2);enum('a','b');varchar(3);json\n%c" % len(_BINLOG_COLUMNS)
            + _BINLOG_COLUMNS
            + _BINLOG_ROW,
            _event(2, bytes(8) + b"\1\0\0\7\0\4\x08\0\0\0\0\0d\0ALTER TABLE t ADD a INT DEFAULT 1, RENAME TO `u`"),
            _event(19, bytes(8) + b"\1d\0\1t\0" + _BINLOG_COLUMNS),
            _event(30, bytes(8) + b"\2\0\5\xff" + _BINLOG_ROW),
        ],
        **{name: replacements(f"{name}*/**/*") for name in ("delta", "iceberg", "hudi")},
    }


def _event(kind: int, body: bytes) -> bytes:
    return struct.pack("<IBIIIH", 0, kind, 1, 19 + len(body), 0, 0) + body
