"""The system's Chromium, driven by Playwright."""

import importlib
import shutil
import sys
from contextlib import contextmanager

from support.command import TIMEOUT_SECONDS
from tools import packages
from tools.environments import python_packages

# Chromium calls its makers at every start, unless no name resolves.
LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic", "--no-proxy-server"]


@contextmanager
def running_chromium():
    """Gives the browser, and Playwright's `expect`."""
    program = shutil.which("chromium")
    assert program, "The console's tests need chromium on the PATH"
    sys.path.append(str(python_packages("playwright", packages.PLAYWRIGHT)))
    api = importlib.import_module("playwright.sync_api")
    api.expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=LOOPBACK_ONLY)
        try:
            yield browser, api.expect
        finally:
            browser.close()
