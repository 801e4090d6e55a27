import shutil
import signal

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


def pytest_collection_modifyitems(items):
    """The long tests go first, so that short ones are left to keep every worker busy to the end."""
    items.sort(key=lambda item: item.get_closest_marker("book") is None)


@pytest.fixture
def ctrl_c_is_heard():
    """A shell starts background jobs with SIGINT ignored, and a test that waits for it would never end."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture
def one_core(monkeypatch):
    """The other cores have tests of their own, and each of joblib's workers would import everything again."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"no browser on PATH: looked for {', '.join(BROWSERS)}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
