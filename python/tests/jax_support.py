"""What the tests of samesum.jax share. Importing it skips a test file where JAX is missing."""

import numpy as np
import pytest

from conftest import require
from support import pairwise

jax = pytest.importorskip("jax", minversion="0.10")


@pytest.fixture(params=["cpu", "cuda:0"], autouse=True)
def jax_device(request):
    device = jax.devices(require(request.param).partition(":")[0])[0]
    with jax.default_device(device):
        yield device


def rule_sum(addends, ids, size):
    """Of addends that are already in their accumulator."""
    out = np.zeros((size, *addends.shape[1:]), addends.dtype)
    for row in set(ids.tolist()) & set(range(size)):
        out[row] = pairwise(addends[ids == row])
    return out
