"""The web console, in a real browser."""

import csv
import io
import re

import pytest

from support.browser import running_chromium
from support.command import TIMEOUT_SECONDS
from support.server import wait_until

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def chromium():
    with running_chromium() as running:
        yield running


@pytest.fixture
def expect(chromium):
    return chromium[1]


@pytest.fixture
def server(serve, request):
    return serve("--dialect", getattr(request, "param", "duckdb"))


@pytest.fixture
def page(chromium, server):
    """It must run without an error or a dialog, and ask nothing of any other server."""
    faults = []
    with chromium[0].new_context() as context:
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("dialog", faults.append)
        opened.on("request", lambda request: server.url in request.url or faults.append(request.url))
        opened.goto(server.url)
        yield opened
    assert faults == []


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def run(page, sql):
    page.get_by_label("SQL", exact=True).fill(sql)
    page.get_by_role("button", name="Run").click()


def test_browsing_a_table(page, server, expect):
    table = f'sales."{MARKUP.replace("=", "")} `x`"'
    server.sql(f'CREATE NAMESPACE sales; CREATE TABLE {table} (id BIGINT, "<b>note</b>" VARCHAR) USING iceberg')
    for i in range(6):
        server.sql(f"INSERT INTO {table} VALUES (?, ?)", [9007199254740993 + i, MARKUP])
    server.sql(f"DELETE FROM {table} WHERE id = 9007199254740998")
    version = server.value("SELECT version FROM lake_history(?) LIMIT 1", [table])

    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, server.token)
    page.get_by_role("navigation", name="Tables").get_by_role("link", name="<img src").click()
    expect(page.locator("dd")).to_have_text(["iceberg", "5", re.compile("KiB"), "5", "nothing"])
    commits = page.get_by_role("region", name="Recent commits").get_by_role("listitem")
    expect(commits.first).to_contain_text(re.compile(f"1 deleted.*version {version}"))
    bars = page.get_by_role("img", name="Data files by size").locator("rect")
    expect(bars).to_have_text([re.compile(f"^{files} files") for files in (0, 5, 0)])

    follow(page, "Schema")
    expect(page.get_by_role("cell", name="<b>note</b>")).to_be_visible()
    follow(page, "Preview")
    expect(page.get_by_role("row", name=f"9007199254740993 {MARKUP}")).to_be_visible()
    expect(page.locator("main img, main b")).to_have_count(0)

    follow(page, "Health")
    page.get_by_role("button", name="Open in editor").click()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("status")).to_contain_text("5 files rewritten as 1")
    page.go_back()
    expect(page.get_by_text("No maintenance is due.")).to_be_visible()


def visit(page, server, path):
    page.goto(f"{server.url}/#/{path}")


@pytest.mark.parametrize("server", ["duckdb", "spark"], indirect=True)
def test_every_kind_of_table_and_a_restricted_user(page, server, expect):
    formats = ("delta", "iceberg", "hudi")
    for kind in formats:
        server.sql(f"""CREATE TABLE empty_{kind} (id INT PRIMARY KEY, part VARCHAR) USING {kind};
            CREATE TABLE {kind} (id INT PRIMARY KEY, part VARCHAR) USING {kind} PARTITIONED BY (part);
            INSERT INTO {kind} SELECT i, 'p' || i % 2 FROM range(10) AS r(i); DELETE FROM {kind} WHERE id = 1""")
    server.sql("CREATE VIEW v AS SELECT * FROM delta WHERE id = 4")
    ann = server.new_user("ann", "SELECT ON delta")
    server.sql("CREATE POLICY one ON delta FOR ann USING (id = 2)")

    def check(path, selector, texts):
        visit(page, server, path)
        expect(page.locator("h1")).to_contain_text(re.compile(f"/ {path.split('/')[2]}$"))
        expect(page.locator(".waiting")).to_have_count(0)
        assert page.get_by_role("alert").all_inner_texts() == []
        expect(page.locator(selector)).to_have_text(texts)

    sign_in(page, server.token)
    for kind in formats:
        figures = "dl > :nth-child(-n+2) dd"
        # A Hudi log does not tell how many rows it deletes.
        check(f"table/main/{kind}", figures, [kind, "not counted" if kind == "hudi" else "9"])
        check(f"table/main/empty_{kind}", figures, [kind, "0"])
    check("view/main/v/preview", "td", ["4", "p0"])
    check("view/main/v/schema", "td:first-child", ["id", "part"])
    visit(page, server, "table/100%")
    expect(page.locator("h1")).to_have_text("Lake")

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, ann.token)
    expect(page.locator(".account span")).to_have_text("ann")
    check("table/main/delta", ".timeline strong", ["DELETE", "WRITE", "CREATE TABLE"])
    check("table/main/delta/preview", "td", ["2", "p0"])


def test_the_editor(page, server, expect):
    sign_in(page, server.token)
    follow(page, "SQL editor")
    values = """('=1+1', -1.50), ('a,"b"', 2.00), (' @x', NULL), ('é', 4.25)"""
    run(page, f'CREATE TABLE t AS FROM (VALUES {values}) v("+name", n)')
    expect(page.get_by_role("status")).to_contain_text("4 rows inserted")
    expect(page.get_by_role("navigation", name="Tables").get_by_role("link")).to_have_text(["t"])

    run(page, "FROM t ORDER BY n")
    expect(page.get_by_role("cell")).to_have_text(["=1+1", "-1.50", 'a,"b"', "2.00", "é", "4.25", "@x", "NULL"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    saved = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert saved == [["'+name", "n"], ["'=1+1", "-1.50"], ['a,"b"', "2.00"], ["é", "4.25"], ["' @x", ""]]
    page.get_by_role("button", name="Chart").click()
    expect(page.locator(".chart rect")).to_have_text(["=1+1: -1.5", 'a,"b": 2', "é: 4.25"])
    page.get_by_label("Kind of chart").select_option("Line")
    expect(page.locator(".chart circle")).to_have_count(3)

    run(page, "CREATE TABLE u (id INT); SELECT 'x' AS explain_value FROM range(2)")
    expect(page.get_by_role("cell")).to_have_text(["x", "x"])
    expect(page.get_by_role("navigation", name="Tables").get_by_role("link")).to_have_text(["t", "u"])

    run(page, "FROM range(1000000000000)")
    expect(page.get_by_role("status")).to_contain_text("The first 1,000 rows")
    run(page, f"SELECT error('{MARKUP}')")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    run(page, "SELECT count(*) FROM range(1000000000000000) r(i) WHERE hash(i) = 1")
    wait_until(lambda: server.metric("lakelet_queries") == 1)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Cancelled")
    wait_until(lambda: server.metric("lakelet_queries") == 0)


def test_grants_and_the_audit_trail(page, server, expect):
    server.sql("""CREATE TABLE open AS SELECT 1 AS id;
        CREATE NAMESPACE "a.b"; CREATE TABLE "a.b".secret AS SELECT 2 AS id""")
    sign_in(page, server.token)
    follow(page, "Access")
    page.get_by_label("New user").fill("ann")
    page.get_by_role("button", name="Create user").click()
    ann = server.client(page.get_by_role("status").locator("code").inner_text())
    for table in ("main.open", "a.b.secret"):
        page.get_by_label("Object").fill(table)
        page.get_by_label("User or role").fill("ann")
        page.get_by_role("button", name="Grant").click()
        expect(page.get_by_role("row", name=f"ann SELECT table {table}")).to_be_visible()
    page.get_by_role("row", name="ann SELECT table a.b.secret").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_contain_text("REVOKE")
    assert ann.value("FROM open") == 1
    assert ann.attempt('SELECT id FROM "a.b".secret').status in (403, 404)

    wait_until(lambda: server.value("SELECT count(*) FROM lake_audit() WHERE user_name = 'ann'") == 2)
    follow(page, "Audit trail")
    page.get_by_label("User", exact=True).fill("ann")
    page.get_by_label("Text").fill("SECRET")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("ann.*SELECT id FROM .*secret")])

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, ann.token)
    expect(page.get_by_role("navigation", name="Tables").get_by_role("link")).to_have_text(["open"])
    expect(page.get_by_role("navigation", name="Pages").get_by_role("link")).to_have_text(
        ["Lake", "SQL editor", "Access"]
    )
