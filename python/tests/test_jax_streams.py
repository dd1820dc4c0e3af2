"""samesum.jax on XLA's streams."""

import numpy as np
import pytest

from jax_support import jax, jax_device  # noqa: F401  (a fixture)
from samesum import _core
from support import noise, same

ours = pytest.importorskip("samesum.jax", exc_type=ModuleNotFoundError)
compute_on = pytest.importorskip("jax.experimental.compute_on")


@pytest.mark.parametrize("jax_device", ["cpu"], indirect=True)
def test_every_gpu_handler_has_an_initialize_stage():
    for (_, platform), stages in _core.xla_handlers().items():
        assert ("initialize" in stages) == (platform == "CUDA")


def on_stream(number, function):
    wrap = getattr(compute_on, "compute_on2", compute_on.compute_on)  # JAX 0.10 has both
    place = f"gpu_stream:{number}"
    return wrap(function, compute_type=place, out_memory_spaces=jax.memory.Space.Device)


@pytest.mark.parametrize("jax_device", ["cuda:0"], indirect=True)
@pytest.mark.parametrize("name", ["segment_sum", "segment_max"])
def test_calls_on_several_streams_do_not_share_scratch(name):
    rng, n, size = np.random.default_rng(0), 1 << 22, 50_000
    pairs = [(noise(rng, (n, 4)), rng.integers(0, size, n, np.int32)) for _ in range(4)]
    pairs = jax.device_put(pairs)

    def total(x, ids):
        return getattr(ours, name)(x, ids, size)

    def side_by_side(pairs):
        return [(on_stream(i, total) if i else total)(*pair) for i, pair in enumerate(pairs)]

    compiled = jax.jit(side_by_side)
    expected = np.stack([total(*pair) for pair in pairs])
    for found in [compiled(pairs) for _ in range(20)]:
        same(np.stack(found), expected)
