import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.algebra import product, solve

sizes = st.integers(1, 200)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(sizes, sizes, sizes)
def test_the_product_is_numpys(rows, inner, columns):
    rng = np.random.RandomState(rows)
    left, right = rng.normal(size=(rows, inner)), rng.normal(size=(inner, columns))
    assert np.allclose(product(left, right), left @ right)
    assert np.allclose(product(left, right[:, 0]), left @ right[:, 0])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.one_of(st.tuples(sizes), st.tuples(st.integers(1, 9), st.integers(1, 7))), st.integers(1, 80))
def test_a_system_gives_back_what_it_was_made_from(shape, problems):
    rng = np.random.RandomState(problems)
    root, truth = rng.normal(size=(*shape, shape[-1] + 5)), rng.normal(size=(*shape, problems))
    matrix = root @ np.swapaxes(root, -1, -2)
    assert np.allclose(solve(matrix, matrix @ truth), truth)


def test_a_singular_system_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        solve(np.ones((5, 5)), np.ones((5, 1)))
