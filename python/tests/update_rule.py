"""The update of docs/tables.md, in NumPy. None of it uses samesum."""

import numpy as np

from support import pairwise

RULES = {"sgd": 0, "adagrad": 1, "rowwise_adagrad": 1, "adam": 2}


def new_state(rule, table):
    shape = table.shape[:1] if rule == "rowwise_adagrad" else table.shape
    return [np.zeros(shape, "f8" if table.dtype == "f8" else "f4") for _ in range(RULES[rule])]


def power(base, n):
    result = 1.0
    while n:
        result, base, n = result * base if n & 1 else result, base * base, n >> 1
    return result


def update(table, rows, g, rule, state, *, lr, eps=1e-8, betas=(0.9, 0.999), weight_decay=0, step):
    """Of distinct rows of an f32 or f64 table."""
    f, w = table.dtype.type, table[rows]
    g = g + f(weight_decay) * w if weight_decay else g
    if rule == "sgd":
        change = f(lr) * g
    elif rule == "adagrad":
        h = state[0][rows] = state[0][rows] + g * g
        change = f(lr) * (g / (np.sqrt(h) + f(eps)))
    elif rule == "rowwise_adagrad":
        h = state[0][rows] = state[0][rows] + pairwise((g * g).T) / f(g.shape[1])
        change = (f(lr) / (np.sqrt(h) + f(eps)))[:, None] * g
    else:
        m = state[0][rows] = f(betas[0]) * state[0][rows] + f(1 - betas[0]) * g
        v = state[1][rows] = f(betas[1]) * state[1][rows] + f(1 - betas[1]) * (g * g)
        size = lr * np.sqrt(1 - power(betas[1], step)) / (1 - power(betas[0], step))
        change = f(size) * (m / (np.sqrt(v) + f(eps)))
    table[rows] = w - change
