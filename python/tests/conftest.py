"""Fixtures for each device and each array library.

What this machine lacks is skipped, unless SAMESUM_REQUIRE names it.
"""

import os

import pytest
from hypothesis import HealthCheck, settings

import samesum
from support import LIBRARIES

# Several test processes share one GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def require(device):
    if device not in map(str, samesum.devices()):
        names = {"cuda:0": {"cuda"}, "opencl:0": {"pocl", "opencl-gpu"}}[device]
        is_required = names & set(os.environ.get("SAMESUM_REQUIRE", "").split(","))
        (pytest.fail if is_required else pytest.skip)(f"no {device}")
    return device


@pytest.fixture(params=["cpu", "opencl:0", "cuda:0"])
def device(request):
    """For host arrays."""
    return require(request.param)


@pytest.fixture
def cuda():
    """For PyTorch's tensors."""
    return require("cuda:0")


@pytest.fixture(params=["cpu", "cuda:0"])
def torch_device(request):
    return require(request.param)


@pytest.fixture
def layers_device(torch_device, monkeypatch):
    """The overrides that leave the CPU to PyTorch run there too."""
    from bench.stock_kernels import remove_kernels
    from samesum.torch._switch import hooks

    monkeypatch.setattr(hooks, "OVERRIDES", [x._replace(on_cpu=True) for x in hooks.OVERRIDES])
    monkeypatch.setattr(hooks.gradients, "KERNELS", hooks.gradients.GPU_KERNELS)
    remove_kernels()
    yield torch_device
    remove_kernels()


@pytest.fixture(params=LIBRARIES)
def put(request):
    """Copies a NumPy array into one library on one device."""
    library, _, place = request.param.partition("-")
    require(place)
    pytest.importorskip(library)
    if library == "pyopencl" and request.node.get_closest_marker("pickles"):
        pytest.skip("pyopencl's arrays can be neither pickled nor deep-copied")
    return LIBRARIES[request.param]
