import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["real_panel"]
pytest.register_assert_rewrite("harness", "manual")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIUSHUI_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _own_main_module(monkeypatch):
    """`liushui run` replaces it, and a process that a later test spawns would run that script."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def market():
    """The folder of real market data, which is not part of the repository."""
    root = os.environ.get("LIUSHUI_TEST_DATA")
    if not root:
        pytest.skip("needs real market data: set LIUSHUI_TEST_DATA (see CONTRIBUTING.md)")
    folder = Path(root, "market")
    assert folder.is_dir(), f"LIUSHUI_TEST_DATA is set, but {folder} does not exist"
    return folder
