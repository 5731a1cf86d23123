"""Fixtures that every end-to-end test can use."""

import pytest

from harness import Dwarfcov


@pytest.fixture
def dwarfcov(tmp_path):
    """Runs the real command in an empty folder, with a database and a cache of its own."""
    return Dwarfcov(tmp_path)
