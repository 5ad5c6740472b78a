import os
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and of other tools' files."""
    folder = os.environ.get("PYSNID_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PYSNID_TEST_DATA does not name the folder of real test data")
    return Path(folder).resolve()
