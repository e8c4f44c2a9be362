"""The simulations of scripts/verdicts.py and scripts/premises.py, in smaller numbers."""

import numpy as np
import pytest

from scripts import premises, verdicts

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", verdicts.SPEEDS)
def test_half_of_all_tests_decide_within_the_target(case, rng):
    lengths = verdicts.visitors_over_plan(case, 200, rng, looks=10)
    # The bar is a half, less two standard errors.
    assert np.mean(lengths <= verdicts.SPEEDS[case][-1]) > 0.43


@pytest.mark.parametrize("case", verdicts.DRIFTS)
def test_each_kind_of_error_is_rare_however_the_means_drift(case, rng):
    made = np.sum([verdicts.errors(case, rng) for _ in range(150)], axis=0)
    assert made.max() <= verdicts.DELTA * 150
    assert made[-1] <= 1


@pytest.mark.parametrize("case", premises.CASES)
def test_equal_arms_are_seldom_told_apart_when_a_premise_breaks(case, rng):
    plays = list(premises.CASES[case].values())
    claims = sum(premises.ever_claims(plays[test % len(plays)](rng)) for test in range(30))
    assert claims <= 2  # over 5% of 30
