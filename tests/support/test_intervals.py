import numpy as np
import pytest

from solitario_env.support.intervals import paired, unpaired, wilson


@pytest.mark.parametrize(
    ("wins", "games", "expected"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (29, 29, (0.8830, 1)),
    ],
)
def test_wilson_matches_known_values(wins, games, expected):
    assert wilson(wins, games) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("table", "expected"), [((36, 12, 2, 0), (0.0569, 0.3404)), ((20, 12, 2, 16), (0.0562, 0.3292))]
)
def test_the_paired_interval_matches_known_values(table, expected):
    assert paired(*table) == pytest.approx(expected, abs=5e-5)


def test_the_paired_interval_holds_the_truth_19_times_in_20():
    tables = np.random.default_rng(0).multinomial(300, [0.3, 0.15, 0.05, 0.5], 4000).tolist()
    held = np.mean([low <= 0.1 <= high for low, high in (paired(*table) for table in tables)])
    assert 0.94 < held < 0.965


def test_the_unpaired_interval_matches_a_known_value():
    assert unpaired((56, 70), (48, 80)) == pytest.approx((0.0524, 0.3339), abs=5e-5)
