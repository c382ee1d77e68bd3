import numpy as np
import pytest
from sklearn.preprocessing import normalize

from evm_plugins._vectors import unit_rows


@pytest.mark.parametrize("kind", [np.uint8, np.int8, bool, np.float32, np.float64])
def test_rows_of_any_type_get_unit_length_and_a_zero_stays_zero(kind):
    rows = np.random.default_rng(0).integers(0, 128, (5, 128)).astype(kind)
    rows[2] = 0
    np.testing.assert_allclose(unit_rows(rows), normalize(rows.astype(float)), atol=1e-6)
