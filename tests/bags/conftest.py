import pytest

from tests.svm.samples import planted_csv


@pytest.fixture
def bags_file(tmp_path):
    (tmp_path / "bags.csv").write_bytes(planted_csv())
    return tmp_path / "bags.csv"
