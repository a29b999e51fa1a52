"""A file as people save it loads like the clean one, or is refused with the option that settles it."""

import csv
import gzip
import io
import json
import re

import pyarrow as pa
import pytest

from support.loading import described, load, refusal

HEADER = ["id", "name", "zip", "unit_price", "ordered", "paid", "note"]
ROWS = [
    ["1", "José Müller", "01234", "1234.50", "2026-01-15", "true", 'a, "b"; c'],
    ["2", "Ann", "90210", "19.99", "2026-03-04", "false", "plain €"],
    ["3", "Bob", "00501", "-5.25", "2026-12-25", "true", ""],
]
COLUMNS = "id BIGINT, name VARCHAR, zip VARCHAR, unit_price DOUBLE, ordered DATE, paid BOOLEAN, note VARCHAR"
EXPECTED = [
    dict(zip(HEADER, [int(id), name, zip_code, float(price), day, paid == "true", note or None], strict=True))
    for id, name, zip_code, price, day, paid, note in ROWS
]


def table(header=HEADER, rows=ROWS, delimiter=",", quoting=csv.QUOTE_MINIMAL, **columns):
    """`columns` replace the values of the columns that they name."""
    text = io.StringIO()
    changed = [
        [columns[name][i] if name in columns else value for name, value in zip(HEADER, row, strict=False)] + row[7:]
        for i, row in enumerate(rows)
    ]
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows([header, *changed])
    return text.getvalue()


def inserted(line, text, into=None):
    lines = (into or table()).splitlines(keepends=True)
    return "".join([*lines[:line], text, *lines[line:]])


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


CLEAN = table()
CSV_FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be-without-mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-32-without-mark": CLEAN.encode("utf-32-le"),
    "excel-unicode-text": table(delimiter="\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip-in-two-members": gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()),
    "zstd": zstd(CLEAN.encode("utf-16")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed-line-ends": CLEAN.replace("\n", "\r\n", 2),
    "no-final-line-end": CLEAN.rstrip(),
    "dos-end-of-file": CLEAN + "\x1a",
    "blank-lines": "\n" + inserted(2, "\n") + "\n\n",
    "spaces-only-line": inserted(2, "   \n"),
    "separators-only-rows": inserted(2, ",,,,,,\n") + ",,,,,,\n,,\n",
    "title": "Orders of 2026\n\n" + CLEAN,
    "title-without-blank": "Orders, all regions\n" + CLEAN,
    "padded-title": "Orders,,,,,,\n,,,,,,\n" + CLEAN,
    "export-details": "Exported by,Ann\nDate,2026-12-31\nRows,3\n\n" + CLEAN,
    "comment-lines": "# orders\n# of 2026\n" + CLEAN,
    "group-names": "Customer,,,Order,,,\n" + CLEAN,
    "code-fence": f"```csv\n{CLEAN}```\n",
    "sep-line": "sep=;\n" + table(delimiter=";"),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "hives-control-a": table(delimiter="\x01"),
    "quote-all": table(quoting=csv.QUOTE_ALL),
    "backslash-escapes": CLEAN.replace('""', '\\"'),
    "trailing-separator": CLEAN.replace("\n", ",\n"),
    "trailing-separator-in-rows": inserted(0, ",".join(HEADER) + "\n", CLEAN.partition("\n")[2].replace("\n", ",\n")),
    "spaces-after-separators": table(delimiter="|").replace("|", ", "),
    "spaces-around-values": table(name=[" José Müller ", "Ann\u00a0", "Bob"], id=[" 1", "2 ", "3"]),
    "header-spaces": table([f"{name} " for name in HEADER]),
    "header-case": table([name.upper() for name in HEADER]),
    "header-words": table([name.replace("_", " ").title() for name in HEADER]),
    "column-order": table(HEADER[::-1], [row[::-1] for row in ROWS]),
    "decimal-commas": table(delimiter=";", unit_price=["1234,50", "19,99", "-5,25"]),
    "quoted-decimal-commas": table(unit_price=["1234,50", "19,99", "-5,25"]),
    "thousands-commas": table(unit_price=["1,234.50", "19.99", "-5.25"]),
    "thousands-points": table(delimiter=";", unit_price=["1.234,50", "19,99", "-5,25"]),
    "thousands-spaces": table(delimiter=";", unit_price=["1\u00a0234,50", "19,99", "-5,25"]),
    "thousands-apostrophes": table(unit_price=["1'234.50", "19.99", "-5.25"]),
    "exponents": table(unit_price=["1.2345E+03", "1.999e1", "-525e-2"]),
    "typographic-minus": table(unit_price=["1234.5", "19.99", "\u22125.25"]),
    "negative-in-brackets": table(unit_price=["1234.5", "19.99", "(5.25)"]),
    "trailing-minus": table(unit_price=["1234.5", "19.99", "5.25-"]),
    "boolean-case": table(paid=["TRUE", "False", "TRUE"]),
    "day-first": table(ordered=["15/01/2026", "04/03/2026", "25/12/2026"]),
    "month-first": table(ordered=["1/15/2026", "3/4/2026", "12/25/2026"]),
    "dots": table(ordered=["15.01.2026", "04.03.2026", "25.12.2026"]),
    "year-slashes": table(ordered=["2026/01/15", "2026/03/04", "2026/12/25"]),
    "month-names": table(ordered=["15 Jan 2026", "March 4th, 2026", "25-DEC-2026"]),
}

RECORDS = [json.dumps(row, ensure_ascii=False) for row in EXPECTED]
LINES = "".join(record + "\n" for record in RECORDS)
ARRAY = json.dumps(EXPECTED, indent=2)
JSON_FORMS = {
    "lines": LINES,
    "bom": LINES.encode("utf-8-sig"),
    "utf-16": ARRAY.encode("utf-16"),
    "windows-1252": LINES.encode("cp1252"),
    "gzip": gzip.compress(LINES.encode()),
    "crlf": LINES.replace("\n", "\r\n"),
    "cr": LINES.replace("\n", "\r"),
    "blank-lines": LINES.replace("\n", "\n  \n\n"),
    "no-final-line-end": LINES.rstrip(),
    "commas-after-lines": LINES.replace("\n", ",\n"),
    "one-line": "".join(RECORDS),
    "indented-objects": "\n".join(json.dumps(row, indent=2) for row in EXPECTED),
    "array": ARRAY,
    "minified-array": json.dumps(EXPECTED, separators=(",", ":")),
    "array-of-lines": "[\n" + ",\n".join(RECORDS) + ",\n]",
    "trailing-commas": ARRAY.replace("\n  }", ",\n  }"),
    "comments": "// orders\n/* { */\n" + ARRAY,
    "comment-line": "// orders\n" + LINES,
    "key-order": "".join(json.dumps(dict(reversed(row.items()))) + "\n" for row in EXPECTED),
    "missing-key": LINES.replace(', "note": null', ""),
    "exponents": LINES.replace("1234.5", "1.2345e3"),
    "day-first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", LINES),
}
FORMS = {f"{name}.csv": data for name, data in CSV_FORMS.items()} | {
    f"{name}.json": data for name, data in JSON_FORMS.items()
}


def save(folder, name, data):
    path = folder / name
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def in_lower_case(rows):
    return [{name.lower(): value for name, value in row.items()} for row in rows]


@pytest.mark.parametrize("name", FORMS)
def test_form_loads_like_the_clean_file(lakelet, tmp_path, name):
    path = save(tmp_path, name, FORMS[name])
    output = load(lakelet, "new", "-", input=path.read_bytes()).stdout
    assert sorted(described(output.lower())) == sorted(COLUMNS.lower().split(", "))
    lakelet.run(f"CREATE TABLE old ({COLUMNS}); COPY old FROM '{path}' (KEEP_SPACES false)")
    load(lakelet, "old", path)
    assert in_lower_case(lakelet.rows("FROM new ORDER BY id; FROM old ORDER BY id")) == EXPECTED + [
        row for row in EXPECTED for _ in range(2)
    ]


@pytest.mark.parametrize(
    "data",
    [
        table(id=["1.0", "2.0", "3.0"]),
        table(paid=["yes", "N", "1"]),
        table(ordered=["20260115", "2026-03-04 00:00:00", "Friday, 25 December 2026"]),
        CLEAN.partition("\n")[2],
        re.sub(r": (-?[\d.]+)", r': "\1"', LINES),
        LINES.replace("unit_price", "Unit Price"),
    ],
    ids=["whole-with-point", "yes-and-no", "other-dates", "no-header", "numbers-as-text", "keys-as-words"],
)
def test_form_that_a_tables_types_explain(lakelet, tmp_path, data):
    lakelet.run(f"CREATE TABLE t ({COLUMNS})")
    load(lakelet, "t", save(tmp_path, "rows", data))
    assert lakelet.rows("FROM t ORDER BY id") == EXPECTED


TORN_DATES = table(ordered=["03/04/2026", "04/03/2026", "01/01/2026"])
DOUBTFUL = {
    "day-or-month": (TORN_DATES, "line 2: '03/04/2026' in column \"ordered\"", ["--date-order", "dmy"]),
    "both-orders": (
        table(ordered=["15/01/2026", "03/04/2026", "12/25/2026"]),
        "line 3: '03/04/2026'",
        ["--date-order", "dmy"],
    ),
    "short-year": (table(ordered=["15/01/26", "04/03/26", "25/12/26"]), "two digits", ["--date-format", "%d/%m/%y"]),
    "thousands-or-fraction": (
        table(delimiter=";", unit_price=["1.234", "19", "5"]),
        "line 2: '1.234' in column \"unit_price\"",
        ["--decimal-separator", ","],
    ),
    "total": (CLEAN + "Total,,,1249.24,,,\n", "line 5", ["--total-row", "skip"]),
    "total-in-a-later-column": (CLEAN + ",Grand total:,,1249.24,,,\n\n", "line 5", ["--total-row", "skip"]),
    "total-without-label": (CLEAN + ",,,1249.24,,,\n", "line 5", ["--total-row", "skip"]),
    "footer": (CLEAN + "Generated by the shop\n", "line 5", ["--skip-footer", "1"]),
    "padded-footer": (CLEAN + ",,,,,,\nSource: the shop,,,,,,\nIn euros,,,,,,\n", "line 6", ["--skip-footer", "2"]),
    "units": (inserted(1, ",,,EUR,,,\n"), "line 2", ["--skip-after-header", "1"]),
    "units-and-dashes": (inserted(1, "-,-,-,EUR,-,-,-\n"), "line 2", ["--skip-after-header", "1"]),
    "cyrillic": (table(name=["Пётр Ильич"] * 3, note=[""] * 3).encode("cp1251"), "neither", ["--encoding", "CP1251"]),
    "short-row": (CLEAN.replace("true,\n", "true\n"), "line 4", ["--null-padding"]),
}


@pytest.mark.parametrize("exists", [False, True], ids=["new", "existing"])
@pytest.mark.parametrize("name", DOUBTFUL)
def test_doubt_is_refused_with_the_option_that_settles_it(lakelet, tmp_path, name, exists):
    data, cause, option = DOUBTFUL[name]
    if exists:
        lakelet.run(f"CREATE TABLE t ({COLUMNS})")
    path = save(tmp_path, "rows.csv", data)
    message = refusal(lakelet, "t", path)
    assert cause in message
    assert option[0] in message
    assert str(path) in message
    if name == "both-orders":
        assert "line 4" in refusal(lakelet, "t", path, *option)
        return
    load(lakelet, "t", path, *option)
    assert lakelet.value("SELECT count(*) FROM t") == 3


@pytest.mark.parametrize(("order", "day"), [("dmy", "2026-04-03"), ("mdy", "2026-03-04")])
def test_date_order_decides(lakelet, tmp_path, order, day):
    load(lakelet, "t", save(tmp_path, "rows.csv", TORN_DATES), "--date-order", order)
    assert lakelet.value("SELECT ordered FROM t WHERE id = 1") == day


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("15-Jan-26", "2026-01-15"),
        ("1/15/26", "2026-01-15"),
        ("January 15 26", "2026-01-15"),
        ("15.01.26 10:30:05", "2026-01-15 10:30:05"),
        ("1/15/26 3:30 PM", "2026-01-15 15:30:00"),
    ],
)
def test_format_that_is_offered_for_a_short_year_reads_it(lakelet, tmp_path, value, stored):
    path = save(tmp_path, "rows.csv", f"id,v\n1,{value}\n")
    load(lakelet, "t", path, *re.search(r"(--\w+-format) '(.+?)'", refusal(lakelet, "t", path)).groups())
    assert lakelet.value("SELECT v::VARCHAR FROM t") == stored


def test_given_format_takes_no_ids_and_no_short_years(lakelet, tmp_path):
    path = save(tmp_path, "rows.csv", "id,day\n7,20260115\n20260101,20260116\n")
    assert described(load(lakelet, "t", path, "--date-format", "%Y%m%d").stdout) == ["id BIGINT", "day DATE"]
    path = save(tmp_path, "rows.csv", "id,day\n7,15/01/26\n")
    assert "it is no DATE" in refusal(lakelet, "t", path, "--date-format", "%d/%m/%Y")


@pytest.mark.parametrize(
    ("data", "rows", "note"),
    [
        ("a,b\nx,1\na,b\ny,2\n\ufeffa,b\nz,3\n", [["x", 1], ["y", 2], ["z", 3]], "repeats of the header"),
        ("1;2,5;x\n2;3,5;y\n", [[1, 2.5, "x"], [2, 3.5, "y"]], "for a row"),
        (
            "1,Up,Family|Comedy\n2,Heat,Crime|Drama\n",
            [[1, "Up", "Family|Comedy"], [2, "Heat", "Crime|Drama"]],
            "for a row",
        ),
        ("Our staff\nname,city\nAnn,Oslo\n", [["Ann", "Oslo"]], "above the header"),
        ("a,b\n1, \n2,x\n", [[1, None], [2, "x"]], "trimmed spaces"),
        ("Ann,2026-01-01,x\nBob,2026-01-02,y\n", [["Ann", "2026-01-01", "x"], ["Bob", "2026-01-02", "y"]], "for a row"),
        ("a,b\nx,NA\ny,NA\nz,1\n", [["x", "NA"], ["y", "NA"], ["z", "1"]], "--null NA"),
    ],
    ids=[
        "joined-files",
        "decimal-commas-without-header",
        "lists-without-header",
        "title-over-text",
        "only-spaces",
        "dates-without-header",
        "mostly-missing",
    ],
)
def test_layout_that_the_values_explain(lakelet, tmp_path, data, rows, note):
    assert note in load(lakelet, "t", save(tmp_path, "rows.csv", data)).stderr
    assert [list(row.values()) for row in lakelet.rows("FROM t ORDER BY ALL")] == rows


@pytest.mark.parametrize("value", ["n/a", "#DIV/0!", "about 20", "19.99 kg", "$19.99", "\uff11\uff19"])
def test_word_among_numbers_is_kept_as_text_or_refused(lakelet, tmp_path, value):
    path = save(tmp_path, "rows.csv", table(unit_price=["1.50", value, "3"]))
    assert f"is text because of '{value}' on line 3" in load(lakelet, "new", path).stderr
    assert lakelet.value("SELECT list(unit_price ORDER BY id) FROM new") == ["1.50", value, "3"]
    lakelet.run(f"CREATE TABLE old ({COLUMNS})")
    assert f"line 3, column \"unit_price\", value '{value}'" in refusal(lakelet, "old", path)
    load(lakelet, "old", path, "--null", value)
    assert lakelet.value("SELECT list(unit_price ORDER BY id) FROM old") == [1.5, None, 3]


@pytest.mark.parametrize("data", ['n\n"709,037"\n12\n', "n;x\n709.037;1,5\n12;2\n", "n\tx\n709,037\t1.5\n12\t2\n"])
def test_whole_numbers_with_thousands_stay_whole(lakelet, tmp_path, data):
    assert "n BIGINT" in described(load(lakelet, "t", save(tmp_path, "rows.csv", data)).stdout)
    assert lakelet.value("SELECT sum(n)::INT FROM t") == 709049


def test_years_that_name_the_tables_columns_are_a_header(lakelet, tmp_path):
    lakelet.run('CREATE TABLE t (country VARCHAR, "2025" INT, "2026" INT)')
    load(lakelet, "t", save(tmp_path, "rows.csv", "country,2026,2025\nPeru,1,2\n"))
    assert lakelet.rows("FROM t") == [{"country": "Peru", "2025": 2, "2026": 1}]


def test_serial_numbers_are_no_dates(lakelet, tmp_path):
    lakelet.run(f"CREATE TABLE t ({COLUMNS})")
    assert "it is no DATE" in refusal(lakelet, "t", save(tmp_path, "rows.csv", table(ordered=["46037"] * 3)))


@pytest.mark.parametrize(
    "text", ["Мопе 常覆 👩‍🔬", "e\u0301", "a\u00a0b", "a\tb", "a\r\nb\n", "\x1b[1ma", "a\0", "<b>&amp;</b>"]
)
def test_text_is_kept_as_it_is(lakelet, tmp_path, text):
    load(lakelet, "t", save(tmp_path, "rows (copy) [2].CSV", table(name=[text] * 3)))
    load(lakelet, "t", save(tmp_path, "строки.JSONL", json.dumps({"name": text})))
    assert lakelet.value("SELECT list(name) FROM t") == [text] * 4


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "ends early"),
        (zstd(CLEAN.encode())[:-3], "ends early"),
        (ARRAY[:-2], "ends inside its JSON array"),
        (ARRAY.replace('"Ann"', "Ann"), "line 13 is not JSON"),
        (LINES[:-20], "line 3"),
        (CLEAN + '4,"Open,1,1,2026-01-01,true,x\n5,a,1,1,2026-01-01,true,x\n', "line 5"),
        (CLEAN.encode() + b"4,Zo\xeb,1,1,2026-01-01,true,x\n", "line 5"),
        (CLEAN + "4,Smith, Zoe,1,1,2026-01-01,true,x\n", "8 values for 7 columns"),
        ("id,note\n1,a\nsee,the,note\n2,b\n", "line 3, 'see,the,note'"),
        ("a\tb\n1\t2\n3\t4\n5\t6\t7\n", r"line 4, '5\t6\t7'"),
        ("id,ID\n1,2\n", "would both be"),
        ("country,2025,2026\nPeru,1,2\n", "--header true"),
        ("name\nSmith, John\nDoe, Jane\n", "--skip 0"),
        (b"PK\x03\x04" + bytes(100), "Excel"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "--binary"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_damaged_file_creates_nothing(lakelet, tmp_path, data, cause):
    assert cause in refusal(lakelet, "t", save(tmp_path, "rows", data))
    assert lakelet.rows("SHOW TABLES") == []
