import pytest

import bagmc
from bagmc.errors import InputError
from sample_tables import (
    as_csv,
    rows,
)


def test_python_takes_one_name_for_a_list_and_checks_its_options(tmp_path):
    (file := tmp_path / "table.csv").write_text(as_csv([["x", "x1", "city", "y"], *rows()]))
    assert list(bagmc.read(file, "y", ignore="x1")[0]) == ["x", "city"]
    with pytest.raises(InputError, match="`date_order` must be one of"):
        bagmc.read(file, "y", date_order="DD/MM")
