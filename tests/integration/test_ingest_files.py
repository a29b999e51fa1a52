"""`lakelet ingest` from a folder or a bucket prefix."""

import gzip
import itertools
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.ingest import Ingester, ingest, kill_repeatedly
from support.table_kinds import every_format


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def drop(folder, name, content, written=1000):
    """A whole file appears, with this time."""
    temporary = folder / ".incoming"
    temporary.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(temporary, (written, written))
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    temporary.rename(folder / name)


def catch_up(lakelet, folder, *options, status=0):
    return ingest(lakelet, folder, "--into", "t", "--once", *options, status=status)


def ids(lakelet):
    return [row["id"] for row in lakelet.rows("SELECT id FROM t ORDER BY id")]


def pages(lakelet):
    return sorted(Path(lakelet.location("t"), "_lakelet/files").iterdir())


@every_format
def test_each_file_once_whatever_its_name_time_and_type(lakelet, folder, kind):
    drop(folder, "blank.csv", "\n")
    catch_up(lakelet, folder)
    drop(folder, "m.csv", "id\n1\n")
    for name in (".a.csv", "_a.csv", "a.csv.tmp", "a.tmp.csv", "~$a.csv", "_temporary/a.csv", "notes.md"):
        drop(folder, name, "id\n-1\n")
    drop(folder, "z.csv", "")
    assert "notes.md" in catch_up(lakelet, folder, "--using", kind.format.name)
    drop(folder, "a.jsonl.gz", gzip.compress(b'{"id": 2, "v": "new"}'), written=5)
    drop(folder, "z.csv", "ID\n3\n")
    (folder / "deep").mkdir()
    pq.write_table(pa.table({"id": [4]}), folder / "deep/b.parquet")
    catch_up(lakelet, folder)
    lakelet.run("OPTIMIZE t; VACUUM t RETAIN 0 HOURS FORCE")
    catch_up(lakelet, folder)
    assert ids(lakelet) == [1, 2, 3, 4]
    assert lakelet.value("SELECT id FROM t WHERE v = 'new'") == 2


@every_format
def test_kills_and_a_second_copy(lakelet, folder, kind):
    numbers = itertools.count()

    def add_file():
        number = next(numbers)
        drop(folder, f"{number * 7919 % 1000}-{number}.csv", f"id\n{2 * number}\n{2 * number + 1}\n")

    arguments = [folder, "--into", "t", "--using", kind.format.name]
    with Ingester(lakelet, *arguments, "--interval", "300ms") as rival:
        kill_repeatedly(lakelet, arguments, add_file, kills=7)
        rival.stop()
    assert ids(lakelet) == list(range(2 * next(numbers)))


def test_name_that_only_looks_temporary(lakelet, folder):
    drop(folder, "#1.csv", "id\n1\n")
    drop(folder, "oslo.temp.csv", "id\n2\n")
    assert "oslo.temp.csv are left out" in catch_up(lakelet, folder, "--option", "pattern=*.csv")
    assert ids(lakelet) == [1]
    catch_up(lakelet, folder, "--option", "pattern=*.temp.csv")
    assert ids(lakelet) == [1, 2]


def test_file_that_is_still_being_written_waits(lakelet, folder):
    drop(folder, "a.csv", "id\n1\n")
    with (folder / "b.csv").open("w") as growing:
        growing.write("id\n2")
        growing.flush()
        assert "b.csv is still being written" in catch_up(lakelet, folder, "--option", "quiet_ms=0")
        assert ids(lakelet) == [1]
        growing.write("0\n")
    with Ingester(lakelet, folder, "--into", "t", "--option", "quiet_ms=3600000", "--verbose") as patient:
        drop(folder, "c.csv", "id\n3\n")
        patient.wait_for("committed")
        patient.stop()
    assert ids(lakelet) == [1, 3]
    catch_up(lakelet, folder)
    assert ids(lakelet) == [1, 3, 20]


def test_file_that_changes_after_it_was_loaded(lakelet, folder):
    drop(folder, "a.csv", "id\n1\n")
    catch_up(lakelet, folder)
    drop(folder, "a.csv", "id\n1\n", written=2000)
    catch_up(lakelet, folder)
    drop(folder, "a.csv", "id\n2\n", written=3000)
    drop(folder, "b.csv", "id\n3\n")
    assert "a.csv changed after it was loaded" in catch_up(lakelet, folder, status=1)
    assert "not loaded again" in catch_up(lakelet, folder, "--option", "on_change=ignore")
    assert ids(lakelet) == [1, 3]
    catch_up(lakelet, folder, "--option", "on_change=reload")

    # Of two files that were seen to be gone, one comes back, and the other's name is used again.
    (folder / "a.csv").unlink()
    (folder / "b.csv").unlink()
    drop(folder, "c.csv", "id\n4\n")
    catch_up(lakelet, folder)
    drop(folder, "a.csv", "id\n2\n", written=4000)
    drop(folder, "b.csv", "id\n5\n", written=4000)
    catch_up(lakelet, folder)
    assert ids(lakelet) == [1, 2, 3, 4, 5]


def test_later_file_wins_a_key(lakelet, folder):
    drop(folder, "b.csv", "id,v,secret\n1,old,x\n2,old,x\n", written=1)
    drop(folder, "a.csv", "id,v,secret\n1,new,x\n", written=2)
    catch_up(lakelet, folder, "--key", "id", "--exclude", "secret")
    drop(folder, "c.csv", "id,v\n2,new\n")
    catch_up(lakelet, folder)
    assert lakelet.rows("FROM t ORDER BY id") == [{"id": 1, "v": "new"}, {"id": 2, "v": "new"}]


def test_bad_rows_stop_it_or_become_dead_letters(lakelet, folder):
    lakelet.run("CREATE TABLE t (id INT, day DATE)")
    drop(folder, "a.csv", "id,day\n1,03/04/2026\n1.5,\n")
    assert "--option 'date_order=dmy'" in catch_up(lakelet, folder, status=1)
    options = ["--option", "date_order=dmy"]
    assert "line 3, column \"id\", value '1.5'" in catch_up(lakelet, folder, *options, status=1)
    for _ in range(2):
        catch_up(lakelet, folder, *options, "--dead-letter", "bad")
    assert lakelet.rows("FROM t") == [{"id": 1, "day": "2026-04-03"}]
    assert lakelet.rows("SELECT place, decode(payload) AS row FROM bad") == [
        {"place": f"{folder}/a.csv, line 3", "row": "1.5,"}
    ]


def test_state_is_bounded_and_versioned(lakelet, folder):
    drop(folder, "gone.csv", "id\n-1\n")
    catch_up(lakelet, folder)
    [first] = pages(lakelet)
    page = json.loads(gzip.decompress(first.read_bytes()))
    first.write_bytes(gzip.compress(json.dumps(page | {"version": 2}).encode()))
    assert "Upgrade Lakelet" in catch_up(lakelet, folder, status=1)
    first.unlink()
    assert "--resnapshot" in catch_up(lakelet, folder, status=1)
    page["files"][0][4] = 1  # missing since 1970
    first.write_bytes(gzip.compress(json.dumps(page).encode()))
    (folder / "gone.csv").unlink()

    with Ingester(lakelet, folder, "--into", "t", "--interval", "1ms", "--verbose") as ingester:
        for number in range(34):
            drop(folder, f"{number}.csv", f"id\n{number}\n")
            ingester.wait_for(lambda wanted=number: ingester.output.count("as version") > wanted)
        ingester.stop()
    assert len(pages(lakelet)) < 5
    assert b"gone.csv" not in b"".join(gzip.decompress(page.read_bytes()) for page in pages(lakelet))
    catch_up(lakelet, folder)
    assert ids(lakelet) == list(range(-1, 34))


def test_restore_and_resnapshot(lakelet, folder):
    for number in range(2):
        drop(folder, f"{number}.csv", f"id\n{number}\n")
        catch_up(lakelet, folder)
    lakelet.run("RESTORE TABLE t TO VERSION AS OF 0")
    assert "--resnapshot" in catch_up(lakelet, folder, status=1)
    catch_up(lakelet, folder, "--resnapshot")
    catch_up(lakelet, folder)
    assert ids(lakelet) == [0, 1]


def test_history_and_daily_snapshots(lakelet, folder):
    drop(folder, "1.csv", "id,city,seen\n1,Oslo,2026-08-09 10:00\n2,Rome,2026-08-10 10:00\n")
    drop(folder, "2.csv", "id,city,seen\n1,Lima,2026-08-11 10:00\n")
    catch_up(lakelet, folder, "--key", "id", "--snapshot-by", "day(seen)")
    assert lakelet.value("SELECT list(city ORDER BY id) FROM t VERSION AS OF '2026-08-10'") == ["Oslo", "Rome"]
    drop(folder, "3.csv", "\n")
    ingest(lakelet, folder, "--into", "history", "--once", "--key", "id", "--scd2")
    assert lakelet.value("SELECT list(city ORDER BY seen) FROM history WHERE id = 1") == ["Oslo", "Lima"]


def test_folder_that_holds_the_lake_is_refused(lakelet, folder):
    drop(folder, "a.csv", "id\n1\n")
    assert "loaded into itself" in catch_up(lakelet, folder.parent, status=1)
    assert "no folder" in catch_up(lakelet, folder / "missing", status=1)


def test_bucket_prefix(lakelet_s3, minio):
    prefix = minio.fresh_uri()
    for name, number in [("b.csv", 1), ("a b/a.csv", 2), ("b.csv", 1)]:
        with minio.filesystem.open_output_stream(f"{prefix.removeprefix('s3://')}/{name}") as file:
            file.write(f"id\n{number}\n".encode())
        catch_up(lakelet_s3, prefix)
    assert ids(lakelet_s3) == [1, 2]
