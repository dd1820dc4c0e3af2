"""Points at real coordinates, from Python. The C tests hold the bits against the oracle."""

import numpy as np
import pytest
from scipy import ndimage

import samesum
from support import same

SHAPE = (4, 5, 6)


def cloud(n=500):
    rng = np.random.default_rng(0)
    return rng.random((n, 3)) * (np.array(SHAPE) - 1), rng.standard_normal(n), rng.random(SHAPE)


@pytest.mark.parametrize(("bounds", "mode"), [("skip", "grid-constant"), ("wrap", "grid-wrap")])
def test_interpolation_is_scipys_and_a_deposit_is_its_transpose(bounds, mode):
    x, charges, grid = cloud()
    x = 2.2 * x - (np.array(SHAPE) - 1) * 1.1
    found = samesum.interpolate(grid, x, bounds=bounds)
    np.testing.assert_allclose(found, ndimage.map_coordinates(grid, x.T, order=1, mode=mode))
    density = samesum.deposit(charges, x, SHAPE, bounds=bounds)
    np.testing.assert_allclose((density * grid).sum(), found @ charges)


def test_the_gradient_is_the_slope():
    x, charges, grid = cloud(20)
    moved = [samesum.interpolate(grid, x + 1e-7 * step) for step in np.eye(3)]
    slopes = (np.stack(moved, 1) - samesum.interpolate(grid, x)[:, None]) / 1e-7
    found = samesum.interpolate_gradient(grid, x, charges, scale=[1, 2, 3])
    np.testing.assert_allclose(found, slopes * charges[:, None] * [1, 2, 3], atol=1e-6)


def test_each_library_gets_the_same_bits(put):
    x, charges, _ = (each.astype(np.float32) for each in cloud())
    same(samesum.deposit(put(charges), put(x), SHAPE), samesum.deposit(charges, x, SHAPE))


def test_a_batch_or_an_index_keeps_the_grids_apart():
    x, charges, _ = cloud()
    apart = np.stack([samesum.deposit(charges[k::2], x[k::2], SHAPE) for k in range(2)])
    index = np.arange(len(x)) % 2
    same(samesum.deposit(charges, x, (2, *SHAPE), index=index), apart)
    batch = x.reshape(-1, 2, 3).swapaxes(0, 1)
    same(samesum.deposit(charges.reshape(-1, 2).T, batch, SHAPE), apart)
    same(samesum.interpolate(apart, x, index=index), samesum.interpolate(apart, batch).T.ravel())


def test_crowded_cells_have_the_bits_of_an_indexed_sum(put):
    rng = np.random.default_rng(0)
    x, charges = (rng.random(300_000, np.float32) for _ in range(2))
    weights = np.stack([1 - x, 1 - (1 - x)], 1).ravel()
    expected = samesum.scatter_sum(charges.repeat(2), np.tile([0, 1], len(x)), 2, weights=weights)
    same(samesum.deposit(put(charges), put(x[:, None]), 2), expected)


def test_complex_data_goes_part_by_part():
    x, charges, _ = cloud()
    grid = samesum.deposit(charges + 1j * charges[::-1], x, SHAPE)
    same(grid.imag, samesum.deposit(charges[::-1], x, SHAPE))
    same(samesum.interpolate(grid, x).real, samesum.interpolate(grid.real, x))
    same(samesum.assign(grid, [1, 1], grid[2:])[1], grid[3])


def test_an_exact_deposit_does_not_depend_on_the_order():
    x, charges, _ = cloud()
    there, back = (samesum.deposit(charges[::k], x[::k], SHAPE, exact=True) for k in (1, -1))
    same(there, back)


def test_a_lost_particle_is_named_and_nothing_is_written():
    x, _, grid = cloud()
    x[7, 1], before = np.nan, grid.copy()
    with pytest.raises(IndexError, match=r"deposit: coordinates.flat\[22\] is nan, outside 0..4"):
        samesum.deposit(1, x, SHAPE, out=grid, accumulate=True)
    same(grid, before)
    with pytest.raises(ValueError, match="size is 4, but the points address 3 axes"):
        samesum.deposit(1, x, 4)
