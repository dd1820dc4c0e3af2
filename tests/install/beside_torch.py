"""usage: beside_torch.py FIRST_MODULE

A wheel has an OpenMP runtime of its own, and so has PyTorch. Whichever is imported first, their
parallel loops must be able to take turns, and give one thread's bits.
"""

import importlib
import sys

importlib.import_module(sys.argv[1])

import torch  # noqa: E402

import samesum.torch  # noqa: E402


def train(threads):
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    sources, targets = torch.randint(5000, (2, 200_000))
    features = torch.randn(5000, 32, requires_grad=True)
    for _ in range(10):
        messages = torch.zeros(5000, 32).index_add(0, targets, features[sources].abs())
        (gradient,) = torch.autograd.grad(messages, features, messages)
        features = (features - 1e-4 * gradient).detach().requires_grad_()
    return features.detach()


coverage = samesum.torch.enable()
assert torch.equal(train(1), train(4))
assert coverage.taken, coverage
with open("/proc/self/maps") as maps:
    runtimes = {line.split("/")[-1].strip() for line in maps if "libgomp" in line}
print(f"{sys.argv[1]} first: the same bits on 1 and 4 threads, with {', '.join(sorted(runtimes))}")
