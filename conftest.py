"""Settings shared by the unit tests, the docstring examples and the notebooks."""

import os
from typing import Any

import numpy as np
import pytest
from hypothesis import settings
from scipy import stats

import ebutils as eb

# Notebook kernels inherit this, so a slow machine prints no progress bar.
os.environ["TQDM_DISABLE"] = "1"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _names_for_examples(doctest_namespace: dict[str, Any]) -> None:
    doctest_namespace.update(eb=eb, np=np, stats=stats)
