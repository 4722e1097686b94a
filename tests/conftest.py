import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference files that the project may not redistribute."""
    folder = Path(os.environ.get("BAGMC_REFERENCE", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs outside reference files: set BAGMC_REFERENCE to their folder")
    return folder
