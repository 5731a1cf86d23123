"""A browser, and a server that the command talks to."""

import pytest

from browsing import Browser


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.emulate()
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.errors() == []


@pytest.fixture
def web(dwarfcov, serve):
    server = serve("--http", "127.0.0.1:0", "--toolchain", "gcc=/usr/bin/gcc")
    dwarfcov.env |= {"DWARFCOV_SERVER": server.address, "DWARFCOV_PROJECT": "demo"}
    return server
