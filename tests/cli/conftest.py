import pytest

pytest.register_assert_rewrite("support")


def pytest_configure(config):
    config.addinivalue_line("markers", "large: takes long or much memory, and is left out under the sanitizers")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
