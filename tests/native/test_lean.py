"""The lean way of compiling gives what Python gives."""

from itertools import product
from typing import NamedTuple

import numba
import numpy as np
from numpy.testing import assert_equal

from svmlab._native.linking import Outermost
from svmlab._native.simd import internal

lean = numba.njit(pipeline_class=Outermost, _nrt=False, error_model="numpy")


def test_min_max_and_int_are_pythons():
    def choose(a, b):
        return min(a, b), max(a, b), max(a, 0), int(min(2.5, max(-2.5, b)))

    compiled = lean(choose)
    for a, b in product([-1.75, 3, np.float32(0.5), np.nan, np.inf, -np.inf], repeat=2):
        assert_equal(compiled(a, b), choose(a, b))


class Nested(NamedTuple):
    pair: tuple[float, tuple[int, int]]
    table: np.ndarray


def test_a_tuples_fields_survive_being_rebuilt_and_passed_on():
    @internal
    def swapped(whole, k):
        return Nested((whole.table[1, k], (whole.pair[1][1], whole.pair[1][0])), whole.table[1:])

    @lean
    def twice(whole):
        new = swapped(swapped(whole, whole.pair[1][0]), 0)
        return new.pair[0], new.pair[1], new.table.shape, new.table[0, 2], whole.pair[0]

    assert twice(Nested((0.5, (2, 7)), np.arange(12.0).reshape(4, 3))) == (6.0, (2, 7), (2, 3), 8.0, 0.5)
