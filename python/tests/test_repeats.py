"""Under the switch, PyTorch's own operators on a GPU repeat or raise."""

import pytest
import torch
from torch.nn import functional

from samesum import torch_scatter
from samesum.torch import reproducible
from support import output_of, same

RUNS = 8


def noise(*shape):
    return torch.randn(shape, device="cuda")


def ids(high, *shape):
    return torch.randint(high, shape, device="cuda")


def sparse(rows, columns, share=0.2):
    return noise(rows, columns) * (torch.rand(rows, columns, device="cuda") < share)


def with_gradient(function, x):
    x = x.detach().requires_grad_()
    y = function(x)
    return y, torch.autograd.grad(y, x, y.detach())[0]


def attention(backend):
    def attend(x):
        with torch.nn.attention.sdpa_kernel(getattr(torch.nn.attention.SDPBackend, backend)):
            return functional.scaled_dot_product_attention(x, x, x)

    return lambda: with_gradient(attend, noise(1, 2, 2048, 64).bfloat16())


def repeated_cells(n):
    return torch.sparse_coo_tensor(ids(40, 2, n), noise(n), (40, 40), check_invariants=True)


def image(*shape):
    return noise(4, 8, *shape)


REPEATING = {
    "flash attention": attention("FLASH_ATTENTION"),
    "efficient attention": attention("EFFICIENT_ATTENTION"),
    "attention": lambda: with_gradient(
        lambda x: functional.scaled_dot_product_attention(x, x, x), noise(1, 2, 2048, 64).half()
    ),
    "coo by coo": lambda: torch.sparse.mm(*[sparse(1500, 1500).to_sparse()] * 2),
    "csr by csr": lambda: torch.mm(*[sparse(1500, 1500).to_sparse_csr()] * 2),
    "thin csr by csr": lambda: torch.mm(*[sparse(9000, 9000, 0.003).to_sparse_csr()] * 2),
    "hspmm": lambda: torch.hspmm(sparse(50, 20000).to_sparse(), noise(20000, 8)),
    "sparse softmax": lambda: with_gradient(
        lambda x: torch.sparse.softmax(x, 0), sparse(3000, 300).to_sparse()
    ),
    "sparse log_softmax": lambda: with_gradient(
        lambda x: torch.sparse.log_softmax(x, 1), sparse(300, 3000).to_sparse()
    ),
    **{
        f"csr sum {dim}": lambda dim=dim: sparse(700, 700).to_sparse_csr().sum(dim, keepdim=True)
        for dim in (0, 1, (0, 1))
    },
    "sparse_mask": lambda: repeated_cells(200_000).sparse_mask(sparse(40, 40).to_sparse()),
    "sparse product": lambda: repeated_cells(100_000) * repeated_cells(100),
    "sampled_addmm": lambda: torch.sparse.sampled_addmm(
        sparse(300, 300).to_sparse_csr(), noise(300, 5000), noise(5000, 300)
    ),
    "segment product": lambda: torch.segment_reduce(
        1 + noise(400_000) / 1000, "prod", lengths=ids(1, 4) + 100_000
    ),
    "scatter_mul": lambda: with_gradient(
        lambda x: torch_scatter.scatter_mul(x, ids(9, 100_000)), 1 + noise(100_000) / 1000
    ),
    "maxima of zeros": lambda: (-0.0 * noise(5000).abs()).scatter_reduce(
        0, ids(5000, 100_000), 0 * noise(100_000), "amin", include_self=False
    ),
    "cumsum": lambda: noise(5_000_000).cumsum(0),
    "cumprod": lambda: with_gradient(lambda x: x.cumprod(0), 1 + noise(5_000_000) / 10_000),
    "logcumsumexp": lambda: with_gradient(lambda x: x.logcumsumexp(0), noise(5_000_000)),
    "histc": lambda: noise(3_000_000).histc(10),
    "integer put": lambda: ids(9, 9).put(ids(9, 100_000), ids(9, 100_000), accumulate=True),
    "integer index_reduce": lambda: ids(9, 9).index_reduce(0, ids(9, 999), ids(9, 999), "amax"),
    "assignment": lambda: noise(9).index_put((ids(9, 100_000),), noise(100_000)),
    "scatter": lambda: noise(9).scatter(0, ids(9, 100_000), noise(100_000)),
    "index_copy": lambda: noise(9).index_copy(0, ids(9, 100_000), noise(100_000)),
    "whole windows": lambda: with_gradient(
        lambda x: functional.adaptive_avg_pool2d(x, 7) + functional.adaptive_max_pool2d(x, 7),
        image(70, 70),
    ),
    "windows apart": lambda: with_gradient(
        lambda x: functional.avg_pool3d(x, 2) + functional.max_pool3d(x, 2), image(20, 20, 20)
    ),
    "max_pool2d": lambda: with_gradient(
        lambda x: functional.max_pool2d(x, 9, 1),
        image(90, 90).to(memory_format=torch.channels_last),
    ),
    "stft": lambda: with_gradient(
        lambda x: torch.stft(x, 256, window=noise(256), return_complex=True), noise(4, 50_000)
    ),
    "bicubic": lambda: with_gradient(
        lambda x: functional.interpolate(x, scale_factor=3, mode="bicubic"), image(30, 30)
    ),
    "reflection": lambda: with_gradient(
        lambda x: functional.pad(x, (25, 25, 25, 25), "reflect"), image(30, 30)
    ),
    "ctc_loss on the CPU": lambda: with_gradient(
        lambda x: functional.ctc_loss(x.log_softmax(2).cpu(), 1 + ids(7, 4, 9), [50] * 4, [9] * 4),
        noise(50, 4, 8),
    ),
    "convolution": lambda: with_gradient(
        lambda w: functional.conv2d(image(90, 90), w), noise(8, 8, 3, 3)
    ),
}

REFUSED = {
    "scatter_reduce_cuda_prod_": lambda: noise(9).scatter_reduce(0, ids(9, 99), noise(99), "prod"),
    "scatter_reduce_cuda_kernel": lambda: noise(9).scatter(
        0, ids(9, 99), noise(99), reduce="multiply"
    ),
    "addmm": lambda: sparse(8, 8).to_sparse_bsr(2) @ noise(8, 8),
    "ctc_loss_backward_gpu": lambda: with_gradient(
        lambda x: functional.ctc_loss(x, 1 + ids(7, 4, 9), [50] * 4, [9] * 4), noise(50, 4, 8)
    ),
    "median CUDA with indices output": lambda: noise(3, 3).median(0),
}


def parts(result):
    for x in result if isinstance(result, tuple) else [result]:
        yield x.detach() if x.layout == torch.strided else x.detach().to_dense()


@pytest.mark.parametrize("name", REPEATING)
def test_it_repeats(cuda, name):
    def run():
        torch.manual_seed(0)
        return list(parts(REPEATING[name]()))

    with reproducible() as coverage:
        first = run()
        for _ in range(RUNS):
            for pair in zip(run(), first, strict=True):
                same(*pair)
    assert not coverage.missed


@pytest.mark.parametrize("n", [3, 4096, 4097, 20_000_000])
def test_a_scan_of_one_line_is_torchs(cuda, n):
    x = 1 + noise(1, n, 2).double()[..., 0] / 10_000

    def scans():
        into = torch.cumprod(x, 1, out=x.new_empty(0))
        wider = x.float().cumprod(-1, dtype=torch.complex128)
        return into, wider, x.clone().cumprod_(1), x.logcumsumexp(1), x.round().int().cumprod(1)

    with reproducible():
        found = scans()
    torch.testing.assert_close(found, scans())


@pytest.mark.parametrize("scan", [torch.cumsum, torch.cumprod, torch.logcumsumexp])
@pytest.mark.parametrize("rows", [1, 2])
def test_a_compiled_scan_repeats(cuda, scan, rows):
    x = 1 + noise(rows, 5_000_000) / 10_000
    with reproducible():
        compiled = torch.compile(lambda x: scan(x, 1), dynamic=False)
        first = compiled(x)
        for _ in range(RUNS):
            same(compiled(x), first)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_until_it_is_allowed(cuda, name):
    with pytest.raises(NotImplementedError, match=f"allow=\\['{name}'"), reproducible():
        REFUSED[name]()
    with reproducible(allow=[name]) as coverage:
        REFUSED[name]()
    assert [key.partition(":")[0] for key in coverage.missed] == [name]


def test_an_extension_that_is_loaded_later_is_guarded(cuda):
    pytest.importorskip("torchvision")
    code = """
        import torch, samesum.torch
        coverage = samesum.torch.enable(allow=["roi_pool_backward_kernel"])
        import torchvision
        x = torch.ones(1, 1, 8, 8, device="cuda", requires_grad=True)
        torchvision.ops.roi_pool(x, [x.new_tensor([[0, 0, 4, 4]])], 2).sum().backward()
        print(coverage.missed.total())
    """
    assert output_of(code) == "1"


def test_a_green_contexts_default_stream_is_followed(cuda):
    code = """
        import torch, samesum.torch
        x, index = torch.zeros(100, device="cuda"), torch.zeros(100, dtype=int, device="cuda")
        samesum.torch.enable()
        green = torch.cuda.GreenContext.create(num_sms=16, device_id=0)
        green.set_context()
        for value in (1, 2, 3):
            torch.cuda._sleep(10**8)
            print(int(x.new_zeros(1).index_add_(0, index, x.fill_(value))))
    """
    assert output_of(code).split() == ["100", "200", "300"]
