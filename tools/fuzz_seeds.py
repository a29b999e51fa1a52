"""Sound inputs, from which the fuzzer starts, and words to put into them."""

import gzip
import re
import shutil
import struct
from pathlib import Path

from tools.build import build, executable
from tools.fuzz_requests import REQUEST_SEEDS
from tools.process import ROOT, run_quietly

_TABLES = {
    "delta": "'delta.enableChangeDataFeed' = 'true', 'delta.columnMapping.mode' = 'name', "
    "'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true'",
    "iceberg": "'format-version' = '3'",
    "hudi_6": "'format-version' = '6'",
    "hudi_9": "'format-version' = '9', 'hoodie.table.cdc.enabled' = 'true'",
}
_HISTORY = """
CREATE TABLE {0} (id BIGINT PRIMARY KEY, day DATE, d DECIMAL(9, 2) DEFAULT 1 CHECK (d >= 0), x FLOAT, ts TIMESTAMPTZ,
                  t VARCHAR, s STRUCT(l VARCHAR[], m MAP(VARCHAR, INT)))
  USING {1} PARTITIONED BY (day) TBLPROPERTIES ({2});
INSERT INTO {0}
  SELECT range, '2026-01-15', range, range, '2026-01-15', 'b', {{l: ['a'], m: MAP {{'k': 1}}}} FROM range(100);
UPDATE {0} SET d = 2 WHERE id = 1;
DELETE FROM {0} WHERE id % 7 = 0 OR id > 60;
ALTER TABLE {0} CREATE TAG v1;
"""
_ARCHIVE = """
CREATE TABLE archive_{0} (id INT) USING hudi TBLPROPERTIES ('format-version' = '{0}');
{1}
CALL archive_commits(table => 'archive_{0}', min_commits => 3, max_commits => 4);
"""
_PARQUET_FILE = """
COPY (SELECT range AS id, range % 3 = 0 AS flag, {{n: nullif(range % 4, 0)::INT, l: ['a', (range % 2)::VARCHAR]}} AS s,
             MAP {{'k': 'v'}} AS m FROM range(40))
  TO '{0}/{1}.parquet' (COMPRESSION {1});
"""
_CONNECT_FIELDS = {
    b'"AQI="': b'"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}',
    b"20468": b'"int32","name":"io.debezium.time.Date"',
    b"3600000000": b'"int64","name":"io.debezium.time.MicroTime"',
    b"1768438923000": b'"int64","name":"org.apache.kafka.connect.data.Timestamp"',
    b'"2026-01-15T01:02:03Z"': b'"string","name":"io.debezium.time.ZonedTimestamp"',
    b'{"scale":1,"value":"AQ=="}': b'"struct","name":"io.debezium.data.VariableScaleDecimal","fields":[]',
    b"[1.5,null]": b'"array","items":{"type":"float","optional":true}',
    b'{"k":true}': b'"map","keys":{"type":"string"},"values":{"type":"boolean"}',
}
_EXPRESSIONS = (
    "n > 0 AND s RLIKE '^a+[b-c]{1,2}(x|\\\\d)$' OR s LIKE 'b%' ESCAPE '!'",
    "CASE WHEN n IN (1, 2) THEN date_format(d, 'yyyy-MM') ELSE substring(s, 1, 2) END",
    "round(CAST(n AS DECIMAL(10, 2)) / 3.5, 1) + year(d)",
    "CASE n WHEN 1 THEN ts + INTERVAL 3 DAYS ELSE date_trunc('day', ts) END",
    "coalesce(price * 2, -price) NOT BETWEEN 1 AND x",
    "concat(trim(s), lpad(s, 3, '0'), CAST(n % 2 AS STRING))",
    "array(n, 1L)[0] <=> named_struct('a', n).a",
    *(f"abs({column})" for column in ("n", "x", "price")),
    "length(s)",
    "month(ts)",
    "date_add(d, 1)",
)
_AVRO_VALUES = {
    b'["null","string"]': b"\2\2a",
    b'{"type":"array","items":{"type":"map","values":"double"}}': b"\2\1\x14\2k" + bytes(10),
    b'{"type":"enum","name":"e","symbols":["a","b"]}': b"\2",
    b'{"type":"fixed","name":"f","size":2,"logicalType":"decimal","precision":4,"scale":1}': b"\xff\1",
    b'{"type":"long","logicalType":"timestamp-millis"}': b"\x80\1",
    b'{"type":"record","name":"q","fields":[{"name":"b","type":"boolean"},{"name":"f","type":"float"}]}': bytes(5),
}
_TEXTS = (
    b'id,day,note\n1,2026-01-15,"a ""b"""\n2,2026-01-16 01:02:03.5+01:00,\n',
    b'sep=;\r\nTitle\r\n\r\nid;price;day\r\n1;"1.234,5";31.01.2026\r\n2;(3,5e2);1 Feb 2026 1:02 PM\r\n',
    b"id\tname\n1\tZ\xfcrich\n2\t'b'\n",
    "id|x\n1|true\n".encode("utf-16"),
    gzip.compress(b"id,x\n1,NaN\n", mtime=0),
    b'{"a": [1, 2.5e3, null], "b": {"c": "\\u00e9\\ud83d\\ude00"}}\n{"a": [], "d": "2026-01-15"}\n',
    b'[ /* c */ {"a": -Infinity,},\n {"a": true} // d\n]',
)
# By declaration: the logged type, its metadata, and a value.
_BINLOG_VALUES = {
    b"int unsigned": (b"\3", b"", b"\1\0\0\0"),
    b"double": (b"\5", b"\x08", bytes(8)),
    b"bit(9)": (b"\x10", b"\1\1", b"\1\0"),
    b"date": (b"\x0a", b"", b"\x2f\xd4\x0f"),
    b"datetime(2)": (b"\x12", b"\2", b"\x99\xb8\xde\0\0\1"),
    b"timestamp(3)": (b"\x11", b"\3", b"\x69\0\0\0\0\x0a"),
    b"set('a','b')": (b"\xfe", b"\xf8\1", b"\3"),
    b"binary(3)": (b"\xfe", b"\xfe\3", b"\1a"),
    b"blob": (b"\xfc", b"\2", b"\1\0a"),
    b"json": (b"\xf5", b"\1", b"\x09\x0b" + struct.pack("<d", 1.5)),
}
# The sources whose words the fuzzer tries, where they are not the format's folder.
_SOURCES = {
    "avro": "codec/avro/*",
    "vector": "codec/deletion_vector.*",
    "puffin": "codec/puffin.*",
    "variant": "codec/variant/*",
    "text": "codec/text/*",
    "parquet": "codec/parquet/sparse/*",
    "snappy": "codec/snappy_ranges.*",
    "archive": "format/hudi/timeline/*",
    "checkpoint": "format/delta/checkpoint/*",
    "http": "server/http/*",
    "rest": "format/iceberg/[sm]e[rt]*/*",
    "access": "server/access/*statements.cpp",
    "messages": "storage/remote/recording.*",
    "kafka": "ingest/kafka/*",
    "index": "table/index/*",
    "dialect": "engine/dialect/**/*",
    "pgoutput": "ingest/postgresql/*",
    "binlog": "ingest/mysql/*",
}
_SNAPPY_ELEMENTS = b"\x0cabcd\x11\3\x26\x0c\0\x1f\7\0\0\0\xf0\1ef"
_BINLOG_COLUMNS = b"\5\xf6\x13\xfe\x0f\xf5\x08\4\2\2\xf7\1\3\0\1"
_BINLOG_ROW = b"\0\x7e\xcd\x7f\xff\xff\xff\2\2hi\x0d\0\1\0\x0c\0\x0b\0\1\0\5\7\0k"


def make_lake(folder: Path) -> Path:
    """Returns the folder of its tables."""
    build(["lakelet", "record_files"], preset="release", quiet=True)
    shutil.rmtree(folder, ignore_errors=True)
    script = "".join(_HISTORY.format(name, name.split("_")[0], properties) for name, properties in _TABLES.items())
    script += "".join(_ARCHIVE.format(version, f"INSERT INTO archive_{version} VALUES (1);" * 4) for version in (6, 9))
    script += _HISTORY.format("checkpointed", "delta", _TABLES["delta"])
    script += "CALL system.maintain('checkpointed', 'checkpoint');"
    script += "".join(_PARQUET_FILE.format(folder, codec) for codec in ("uncompressed", "snappy"))
    run_quietly([executable("lakelet", "release"), "sql", "--lake", folder, script])
    # Hardly any change to compressed bytes gets past the decompressor.
    for file in folder.glob("main/iceberg/metadata/*.avro"):
        run_quietly([executable("record_files", "release"), "copy", file, file, "null"])
    for file in folder.glob("main/checkpointed/_delta_log/*.checkpoint.parquet"):
        rows = file.rename(folder / "checkpoint.rows")
        copy = f"COPY (FROM read_parquet('{rows}')) TO '{folder}/checkpoint.json'"
        run_quietly([executable("lakelet", "release"), "sql", "--lake", folder, copy])
        (folder / "checkpoint.json").rename(file)
    return folder / "main"


def seeds(lake: Path) -> dict[str, list[bytes]]:
    """By target. tests/fuzz/ says how each reads its input."""

    def contents(pattern: str) -> list[bytes]:
        return [file.read_bytes() for file in sorted(lake.glob(pattern)) if file.is_file()]

    def replacements(pattern: str) -> list[bytes]:
        files = (file for file in sorted(lake.glob(pattern)) if file.is_file() and file.stat().st_size)
        own = (file for file in files if "_lakelet" not in file.parts and not file.read_bytes().startswith(b"PAR1"))
        return [b"%b\n%b" % (bytes(file.relative_to(lake)), file.read_bytes()) for file in own]

    blocks = (block for file in sorted(ROOT.glob("tests/sql/**/*.test")) for block in file.read_text().split("\n\n"))
    statements = [block.split("\n", 1)[1].split("----")[0] for block in blocks if block.startswith("statement ok\n")]
    change = b"w" + bytes(24)
    bitmap = struct.pack("<IIHHIHH", 12346, 1, 0, 1, 16, 3, 9)
    rows = _event(30, bytes(8) + b"\2\0\5\xff" + _BINLOG_ROW)
    # One frame of Zstandard, whose one block is stored as it is.
    frame = b"\x28\xb5\x2f\xfd\x20%c%b%b" % (len(rows), (len(rows) * 8 + 1).to_bytes(3, "little"), rows)
    logs = [seed for seed in replacements("hudi*/**/.*.log.*") if b"#HUDI#" in seed]
    return {
        "avro": [
            *contents("iceberg/metadata/*.avro"),
            *(
                b'{"type":"record","name":"r","fields":[{"name":"a","field-id":1,"type":%b}]}\n%c%b'
                % (kind, number % 4, value)
                for number, (kind, value) in enumerate(_AVRO_VALUES.items())
            ),
        ],
        "vector": [
            *(file[5:-4] for file in contents("delta/**/deletion_vector*.bin")),
            struct.pack("<III", 1681511376, 1, len(bitmap)) + bitmap,
            b"z^Bg9^0000000000",
        ],
        "variant": [b"\5\1\1\0\1k\2\1\0\0\x0d\3\2\0\2\x08\5a\x20\1\7\0\0\0"],
        "text": [b"%c%b" % (settings, text) for text in _TEXTS for settings in (0, 0x88)],
        "parquet": contents("../*.parquet"),
        # 4,096 bytes, so that an element starts at each multiple of 64 KiB: literals, and the three kinds of copy.
        "snappy": [b"%c\x80\x20%b" % (times, _SNAPPY_ELEMENTS * 128) for times in (0, 63)],
        "kafka": [
            b'{"id":1,"x":2.5e3,"s":"\\u00e9","o":{"l":[1,2.5,null],"b":true},"m":[{"a":1},{"b":"c"}]}',
            *(
                b'{"a":%b}\n{"type":"struct","fields":[{"field":"a","type":%b}]}' % field
                for field in _CONNECT_FIELDS.items()
            ),
            *(
                b'a{"type":"record","name":"r","fields":[{"name":"a","type":%b}]}\n%b' % field
                for field in _AVRO_VALUES.items()
            ),
        ],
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
            rows,
            *(b"t%b\n\xd8\x3d\x81\x30ab" % name for name in (b"latin1", b"sjis", b"gb18030", b"utf16")),
            _event(40, b"\2\1\0\0" + frame),
            *(
                b"r%b\n%c\1%b%c%b\0%b" % (declared, len(metadata) + 3, kind, len(metadata), metadata, value)
                for declared, (kind, metadata, value) in _BINLOG_VALUES.items()
            ),
        ],
        **{name: replacements(f"{name}/**/*") for name in ("delta", "iceberg")},
        "checkpoint": replacements("checkpointed/_delta_log/*checkpoint*"),
        "archive": [*replacements("archive_6/.hoodie/archived/*"), *replacements("archive_9/**/history/*")],
        "hudi": [*replacements("hudi*/**/*"), *map(_with_avro_block, logs)],
        **REQUEST_SEEDS,
    }


def words(target: str) -> list[str]:
    """Those that its parser spells in strings."""
    sources = ROOT.glob(f"src/{_SOURCES.get(target, f'format/{target}/**/*')}")
    lines = (line for file in sources if file.is_file() for line in file.read_text().splitlines())
    strings = (text for line in lines if not line.startswith("#") for text in re.findall(r'"([^"]*)"', line))
    # Most messages have punctuation or a placeholder.
    phrases = (text for text in strings if not re.search(r"[{}:,]|\. ", text))
    return sorted({"null", *(word for text in phrases for word in re.findall(r"\w[\w.-]{0,60}", text, re.ASCII))})


def _with_avro_block(log: bytes) -> bytes:
    """Lakelet writes none into a table's logs. It takes the first block's instant, and the file's length."""
    name, content = log.split(b"\n", 1)
    instant = re.findall(rb"\d{17}", content)[0]
    schema = b'{"type":"record","name":"r","fields":[{"name":"id","type":"int"},{"name":"t","type":["null","float"]}]}'
    records = struct.pack(">III", 3, 1, 6) + b"\2\2" + bytes(4)
    schema = schema.ljust(len(content) - len(instant) - len(records) - 62)
    header = b"".join(struct.pack(">II", key, len(text)) + text for key, text in ((0, instant), (2, schema)))
    body = struct.pack(">III", 1, 3, 2) + header + struct.pack(">Q", len(records)) + records + bytes(4)
    return b"%b\n#HUDI#%b%b%b" % (name, struct.pack(">Q", len(body) + 8), body, struct.pack(">Q", len(body) + 14))


def _event(kind: int, body: bytes) -> bytes:
    return struct.pack("<IBIIIH", 0, kind, 1, 19 + len(body), 0, 0) + body
