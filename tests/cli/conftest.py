import pytest

pytest.register_assert_rewrite("support")


def pytest_configure(config):
    config.addinivalue_line("markers", "large: takes long or much memory, and is left out under the sanitizers")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # An mpirun of Open MPI 4 that ends removes the session folder from under one that starts, so workers share none.
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(tmp_path.parent))
