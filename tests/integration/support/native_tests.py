"""pytest collectors for tests that other programs run. `./dev test` builds those programs first."""

import functools
import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.azurite import running_azurite
from support.glue import running_glue
from support.minio import running_minio
from support.postgresql import running_postgresql
from support.rest_server import running_rest_server
from tools.build import PRESET, executable
from tools.process import ROOT
from tools.testing import unit_test_target
from tools.toolchain import SANITIZED_PRESETS

TIMEOUT_SECONDS = 900
NEED_S3 = ("storage_tests", "catalog_tests")
NEED_AZURE = ("storage_tests",)
NEED_CATALOG_SERVERS = ("catalog_tests",)
# Each costs minutes under a sanitizer. These have every format and both write modes.
SANITIZED_VARIANTS = ("delta-merge-on-read", "iceberg3-copy-on-write", "hudi9-merge-on-read")


def _run(*command, env=None):
    return subprocess.run(
        command,
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def _require_success(process):
    if process.returncode != 0:
        pytest.fail(f"{process.stdout}\n{process.args[0]} exited with status {process.returncode}", pytrace=False)


class NativeTest(pytest.Item):
    """One test, which its collector runs."""

    def runtest(self):
        self.parent.run_test(self.name)

    def reportinfo(self):
        return self.path, 0, f"{self.path.name} {self.name}"


class GoogleTestProgram(pytest.Directory):
    """Runs its selected tests in one process. If that process dies, each test gets a process of its own."""

    def collect(self):
        self.program = executable(unit_test_target(self.path))
        process, self.listed = self._invoke("--gtest_list_tests")
        _require_success(process)
        if not self.listed:
            raise self.CollectError(f"{self.program} holds no test")
        return [NativeTest.from_parent(self, name=name) for name in self.listed]

    def setup(self):
        self.servers = ExitStack()
        self.minio = self.servers.enter_context(running_minio()) if self.program.name in NEED_S3 else None
        self.env = {}
        if self.program.name in NEED_AZURE:
            azurite = self.servers.enter_context(running_azurite())
            self.env |= {"LAKELET_TEST_AZURITE_PORT": str(azurite.port), "LAKELET_TEST_AZURITE_KEY": azurite.key}
        if self.program.name in NEED_CATALOG_SERVERS:
            self.env["LAKELET_TEST_POSTGRESQL_URI"] = self.servers.enter_context(running_postgresql()).uri()
            self.env["LAKELET_TEST_REST_URL"] = self.servers.enter_context(running_rest_server()).url
            self.env["LAKELET_TEST_GLUE_URL"] = self.servers.enter_context(running_glue()).url
        names = [item.name for item in self.session.items if item.parent is self]
        self.process, self.results = self._run_tests("*" if len(names) == len(self.listed) else ":".join(names))

    def teardown(self):
        self.servers.close()

    def run_test(self, name):
        results = self.results
        if not results:
            process, results = self._run_tests(name)
            _require_success(process)
        if failures := results[name].get("failures"):
            pytest.fail("\n\n".join(failure["failure"] for failure in failures), pytrace=False)
        # A crash that no single test explains must fail the run too.
        if name == list(self.results or self.listed)[-1] and not any("failures" in r for r in self.results.values()):
            _require_success(self.process)
        if results[name]["result"] != "COMPLETED":
            pytest.fail(f"{name} was skipped or disabled: {results[name].get('skipped', '')}", pytrace=False)

    def _run_tests(self, pattern):
        env = {**self.minio.env, "LAKELET_TEST_S3_URI": self.minio.fresh_uri()} if self.minio else {}
        return self._invoke(f"--gtest_filter={pattern}", "--gtest_brief=1", env=env | self.env)

    def _invoke(self, *arguments, env=None):
        """The finished process, and its report's entries by test name (none if it died)."""
        with TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            process = _run(self.program, f"--gtest_output=json:{report}", *arguments, env=env)
            suites = json.loads(report.read_text(errors="replace"))["testsuites"] if report.exists() else []
        return process, {f"{suite['name']}.{test['name']}": test for suite in suites for test in suite["testsuite"]}


@functools.cache
def _sql_variants():
    if PRESET in SANITIZED_PRESETS:
        return SANITIZED_VARIANTS
    process = _run(executable("sqllogic"), "--list-variants")
    _require_success(process)
    variants = [line.split()[0] for line in process.stdout.splitlines() if line.strip()]
    assert variants, "sqllogic lists no variant"
    return variants


class SqlFile(pytest.File):
    """One test for each variant: a table format and a write mode."""

    def collect(self):
        return [NativeTest.from_parent(self, name=variant) for variant in _sql_variants()]

    def run_test(self, variant):
        _require_success(_run(executable("sqllogic"), "--variant", variant, self.path.relative_to(ROOT)))
