import pytest

from svmlab.datasets import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, target=None, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, target, **options)

    return read
