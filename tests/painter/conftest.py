import webbrowser

import pytest
from playbridge.bridge.system.loopback import free_port


@pytest.fixture
def port():
    return free_port()


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda link: pytest.fail(f"opened {link}"))
