"""samesum.jax under JAX's transformations."""

import itertools

import numpy as np
import pytest

from jax_support import jax, jax_device, rule_sum  # noqa: F401  (a fixture)
from support import bfloat16, equal, noise, output_of, pairwise, same, whole

ours = pytest.importorskip("samesum.jax", exc_type=ModuleNotFoundError)
jnp = jax.numpy

ROWS, N, SIZE = 6, 40, 5


def operands(draw, *batch):
    """data, ids, source and weights, with some ids out of range."""
    rng = np.random.default_rng(0)
    ids, source = (rng.integers(-1, top, (*batch, N), np.int32) for top in (SIZE + 1, ROWS + 1))
    return draw(rng, (*batch, ROWS, 2, 3)), ids, source, draw(rng, (*batch, N, 2))


def aggregate(data, ids, source, weights):
    return ours.segment_sum(data, ids, SIZE, source=source, weights=weights)


def plain_aggregate(data, ids, source, weights):
    rows = data.at[source].get(mode="fill", fill_value=0, wrap_negative_indices=False)
    return jax.ops.segment_sum(rows * weights[..., None], ids, SIZE)


def with_gradients(function, argnums):
    """The result, and the gradients for a cotangent that is the result itself."""

    def both(*arguments):
        out, pull = jax.vjp(function, *arguments)
        return out, *(pull(out)[place] for place in argnums)

    return both


def all_same(actual, expected, compare=same):
    for x, y in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        compare(x, y)


def test_gradients_follow_the_rule():
    data, ids, source, weights = operands(noise)
    out, of_data, of_weights = jax.jit(with_gradients(aggregate, (0, 3)))(
        data, ids, source, weights
    )
    kept = (ids >= 0) & (ids < SIZE) & (source >= 0) & (source < ROWS)
    grads = np.asarray(out)[ids % SIZE]
    same(of_data, rule_sum(grads * weights[..., None], np.where(kept, source, -1), ROWS))
    dots = pairwise(np.moveaxis(grads * data[source % ROWS], 2, 0))
    same(of_weights, np.where(kept[:, None], dots, np.float32(0)))


def test_the_gradient_of_a_lookup_is_summed_in_f32_by_the_rule():
    rng = np.random.default_rng(0)
    ids, grad = rng.integers(-4, 5, 2000), noise(rng, (2000, 8), bfloat16)
    _, pull = jax.vjp(lambda a: ours.gather(a, ids), jnp.zeros((4, 8), bfloat16))
    expected = rule_sum(grad.astype(np.float32), np.where(ids < 0, ids + 4, ids), 4)
    same(pull(grad)[0], expected.astype(bfloat16))


def test_f32_weights_of_half_data_get_an_f32_gradient():
    data, ids, source, weights = operands(whole)
    found = jax.jit(with_gradients(aggregate, (0, 3)))(data.astype(bfloat16), ids, source, weights)
    expected = jax.jit(with_gradients(plain_aggregate, (0, 3)))(data, ids, source, weights)
    equal(found[1], np.asarray(expected[1]).astype(bfloat16))
    assert found[2].dtype == np.float32
    equal(found[2], expected[2])


@pytest.mark.parametrize("has_source", [True, False])
def test_derivatives_to_the_third_order_in_both_modes_are_those_of_jax(has_source):
    data, ids, source, weights = operands(whole)
    if not has_source:
        data, source = data[source % ROWS], None

    def derivatives(function, source):
        def loss(pair):
            return (function(pair[0], ids, source, pair[1]) ** 2).sum()

        def along(function):
            return lambda pair: sum(map(jnp.sum, jax.grad(function)(pair)))

        def run(pair):
            return jax.jvp(jax.grad(loss), (pair,), (pair,)), jax.grad(along(along(loss)))(pair)

        return jax.jit(run)((data, weights))

    expected = derivatives(plain_aggregate, source if has_source else np.arange(N))
    all_same(derivatives(aggregate, source), expected, equal)


def test_complex_gradients_are_those_of_jax():
    data, *rest = operands(whole)
    arguments = data + 1j * data[::-1], *rest
    found, expected = (
        jax.jit(with_gradients(f, (0, 3)))(*arguments) for f in (aggregate, plain_aggregate)
    )
    all_same(found, expected, np.testing.assert_array_equal)


@pytest.mark.parametrize("name", ["segment_max", "segment_min"])
def test_ties_share_the_gradient_of_an_extreme_as_in_jax(name):
    data = np.float32([2, 2, 1, 1, 1, -np.inf, np.inf, np.nan, 3, 9, 0])
    ids = np.int32([0, 0, 0, 0, 0, 1, 2, 3, 3, 7, -1])

    def derivatives(module):
        def reduce(x):
            return getattr(module, name)(x, ids, 5)

        tangent = jax.jvp(reduce, (data,), (np.arange(11, dtype=np.float32),))[1]
        return tangent, jax.vjp(reduce, data)[1](jnp.arange(1.0, 6))

    found, expected = (jax.jit(derivatives, static_argnums=0)(x) for x in (ours, jax.ops))
    all_same(found, expected, lambda x, y: np.testing.assert_allclose(x, y, rtol=1e-6))


def check_against_a_loop(function, arguments, each_axes):
    """Every choice of axes goes into one program, since compiling takes most of the time."""

    def chosen(axes, member=None):
        return [
            x[0] if axis is None else np.moveaxis(x, 0, axis) if member is None else x[member]
            for x, axis in zip(arguments, axes, strict=True)
        ]

    def batched(inputs):
        return [jax.vmap(function, axes)(*x) for axes, x in zip(each_axes, inputs, strict=True)]

    found, one = jax.jit(batched)([chosen(axes) for axes in each_axes]), jax.jit(function)
    for axes, result in zip(each_axes, found, strict=True):
        loop = [one(*chosen(axes, member)) for member in range(len(arguments[0]))]
        all_same(result, jax.tree.map(lambda *members: np.stack(members), *loop))


def test_vmap_of_any_operands_gives_the_bits_of_a_loop():
    each_axes = list(itertools.product([None, 1], [None, 0], [None, 1], [None, 2]))[1:]
    check_against_a_loop(with_gradients(aggregate, (0, 3)), operands(noise, 3), each_axes)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, ids: ours.segment_sum(x, ids, SIZE, True),
        lambda x, ids: ours.segment_max(jnp.round(x), ids, SIZE),
        lambda x, ids: ours.gather(x, ids, fill_value=0),
    ],
    ids=["sum", "max", "gather"],
)
def test_vmap_of_each_function_gives_the_bits_of_a_loop(function):
    _, ids, _, data = operands(noise, 3)
    each_axes = [(1, None), (None, 0), (0, 1)]
    check_against_a_loop(with_gradients(function, (0,)), (data, ids), each_axes)


def test_vmap_nests_and_takes_an_empty_batch():
    data, ids, source, weights = operands(whole, 2)

    def nested(function):
        inner = jax.vmap(function, (0, None, 0, None))
        return jax.jit(jax.vmap(inner, (None, 0, None, 0)))(data, ids, source, weights)

    equal(nested(aggregate), nested(plain_aggregate))
    assert jax.vmap(aggregate)(*operands(whole, 0)).shape == (0, SIZE, 2, 3)


def test_the_gradient_of_a_table_that_a_batch_shares_follows_the_rule():
    _, ids, _, grad = operands(noise, 3)
    _, pull = jax.vjp(lambda a: jax.vmap(lambda i: ours.gather(a, i))(ids % 4), jnp.zeros((4, 2)))
    same(pull(grad)[0], rule_sum(grad.reshape(-1, 2), ids.ravel() % 4, 4))


def test_a_batch_too_large_for_its_ids_is_refused():
    wide = jax.vmap(lambda ids: ours.segment_sum(1.0, ids, 2**30))
    with pytest.raises(ValueError, match="too large for int32 ids"):
        jax.eval_shape(wide, np.zeros((4, 3), np.int32))


def test_scan_and_its_gradient_equal_a_loop():
    data, ids, source, weights = operands(noise, 3)

    def step(x, edges):
        return ours.segment_sum(x, edges[0], ROWS, source=edges[1], weights=edges[2]), None

    def scanned(x, weights):
        return jax.lax.scan(jax.checkpoint(step), x, (ids, source, weights))[0]

    def looped(x, weights):
        for edges in zip(ids, source, weights, strict=True):
            x, _ = step(x, edges)
        return x

    found, expected = (
        jax.jit(with_gradients(f, (0, 1)))(data[0], weights) for f in (scanned, looped)
    )
    all_same(found, expected, equal)  # JAX pads the gradients of the loop's slices, and loses -0


def test_shard_map_takes_operands_that_vary_beside_ones_that_do_not(jax_device):  # noqa: F811
    mesh = jax.make_mesh((1,), ("i",), (jax.sharding.AxisType.Auto,), devices=[jax_device])
    specs = jax.P(), jax.P("i"), jax.P("i"), jax.P()
    mapped = jax.shard_map(aggregate, mesh=mesh, in_specs=specs, out_specs=jax.P("i"))
    all_same(*(jax.jit(with_gradients(f, (0, 3)))(*operands(noise)) for f in (mapped, aggregate)))


@pytest.mark.parametrize("jax_device", ["cpu"], indirect=True)
def test_sharding_over_several_devices():
    program = """
        import jax, numpy as np, samesum.jax as ours
        from jax.sharding import AxisType
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", 4)
        rng = np.random.default_rng(0)
        table, ids = rng.normal(size=(8, 4)).astype("f"), rng.integers(0, 8, (2, 400), "i")

        def step(table, source, ids):
            def layer(x):
                return ours.segment_max(ours.gather(x, source), ids, 8) + ours.segment_sum(
                    x, ids, 8, source=source)
            out, pull = jax.vjp(layer, table)
            return out, pull(out)[0]

        expected = jax.jit(step)(table, *ids)
        for kind in AxisType.Auto, AxisType.Explicit:
            with jax.set_mesh(jax.make_mesh((4,), ("i",), (kind,))):
                found = jax.jit(step)(table, *(jax.device_put(x, jax.P("i")) for x in ids))
            print(all(map(np.array_equal, found, expected)))

        def part(table, source, ids):
            return ours.segment_sum(table, ids, 8, source=source)

        shards = [part(table, *x) for x in np.split(ids, 4, axis=1)]
        with jax.set_mesh(jax.make_mesh((4,), ("i",), (AxisType.Explicit,))):
            split = [jax.device_put(x, jax.P("i")) for x in ids]
            found = jax.jit(jax.shard_map(part, out_specs=jax.P("i")))(table, *split)
            print(np.array_equal(found, np.concatenate(shards)))
            print(jax.typeof(ours.segment_sum(1.0, split[0], 8, out_sharding=jax.P("i"))))
            batch = jax.device_put(ids.reshape(4, -1), jax.P("i"))
            lookup = jax.vmap(lambda i: ours.gather(table, i, mode="clip"))
            print(jax.typeof(jax.jit(lookup)(batch)))

        def tangent(weights):
            def total(data, weights):
                return ours.segment_sum(data * 1j, ids[0, :100], 8, weights=weights)
            return jax.jvp(total, (weights, weights), (weights, weights))[1]

        weights = rng.normal(size=(4, 100)).astype("f")
        expected = np.stack([tangent(x) for x in weights])
        with jax.set_mesh(jax.make_mesh((4,), ("i",), (AxisType.Explicit,))):
            split = jax.device_put(weights, jax.P("i"))
            each = jax.shard_map(lambda x: tangent(x[0])[None], out_specs=jax.P("i"))
            for mapped in jax.vmap(tangent), each:
                assert np.array_equal(jax.jit(mapped)(split), expected)
                jax.jit(jax.grad(lambda x: mapped(x).imag.sum()))(split)
    """
    assert output_of(program).split() == ["True"] * 3 + ["float32[8@i]", "float32[4@i,200,4]"]
