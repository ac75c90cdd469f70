"""Linear layers in 8-bit integers."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding

from dragoman.kernels.int8 import Int8Linear, quantise

sizes = st.integers(1, 140)


@given(sizes, sizes, sizes)
def test_the_product_is_that_of_the_rounded_matrices(rows, n_inputs, n_outputs):
    rng = np.random.default_rng(rows)
    inputs, weights, gradient = (
        rng.normal(size=shape).astype(np.float32)
        for shape in ((rows, n_inputs), (n_outputs, n_inputs), (rows, n_outputs))
    )
    inputs[0] = 0
    bias = rng.normal(size=n_outputs).astype(np.float32)
    rounded = quantise(weights)
    assert np.all(np.abs(rounded.to_floats() - weights) <= 0.501 * rounded.scales[:, None])
    expected = quantise(inputs).to_floats() @ rounded.to_floats().T + bias
    np.testing.assert_allclose(Int8Linear(rounded, bias)(inputs), expected, atol=1e-4)
    expected = quantise(gradient * rounded.scales).to_floats() @ rounded.values
    np.testing.assert_allclose(Int8Linear.transposed(rounded)(gradient), expected, atol=1e-4)


# The extreme values would overflow a sum in 16 bits.
PROGRAM = """
import numpy as np
from dragoman.kernels.int8 import INSTRUCTIONS, Int8Linear, quantise
rng = np.random.default_rng(0)
inputs, weights = (rng.choice([-127, 127, 127, 3], (rows, 203)).astype(np.float32) for rows in (13, 70))
print(INSTRUCTIONS.feature, np.array_equal(Int8Linear(quantise(weights))(inputs), inputs @ weights.T))
"""


@pytest.mark.parametrize(
    ("feature", "processor"),
    [("avx512vnni", "cascadelake"), ("avxvnni", "haswell"), ("avx2", "haswell"), ("", "generic")],
)
def test_each_instruction_set_sums_exactly(feature, processor):
    if feature and not binding.get_host_cpu_features().get(feature):
        pytest.skip(f"needs a processor with {feature}")
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": f"+{feature}" if feature else ""}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=os.environ | target, capture_output=True, text=True
    )
    assert done.stdout == f"{feature} True\n", done.stderr
