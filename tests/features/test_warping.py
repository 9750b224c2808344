import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import norm, rankdata

from emotk.features import warping
from emotk.features.warping import SpeakerWarp, add_up, distributions_of

columns = arrays(
    np.float32, st.tuples(st.integers(1, 60), st.just(2)), elements=st.floats(-1e6, 1e6, width=32)
)


def exact(frames):
    return norm.ppf((rankdata(frames, axis=0) - 0.5) / len(frames))


@given(columns)
def test_few_values_get_exact_ranks_and_ties_share_one(frames):
    np.testing.assert_allclose(warping.warp_whole(frames), exact(frames), atol=1e-6)
    warp = SpeakerWarp(distributions_of(frames), [], 0)
    np.testing.assert_allclose(warp(frames), exact(frames), atol=1e-6)


def awkward_columns(count=200_000):
    random = np.random.default_rng(0)
    normal = random.normal(size=count)
    silence = np.where(random.random(count) < 0.3, -81.3, 60 + 10 * normal)
    shapes = [normal, 1e4 + normal, np.exp(4 * normal), random.poisson(30, count), silence]
    return np.stack(shapes, axis=1).astype(np.float32)


@pytest.mark.slow
def test_many_values_stay_within_the_stated_error_and_keep_their_order():
    frames = awkward_columns()
    warped = SpeakerWarp(distributions_of(frames), [], 0)(frames)
    assert np.abs(norm.cdf(warped) - norm.cdf(exact(frames))).max() < 0.001
    assert np.abs(warped - exact(frames))[np.abs(warped) < 3].max() < 0.02
    assert (np.diff(np.take_along_axis(warped, frames.argsort(axis=0), 0), axis=0) >= 0).all()


def test_distributions_add_up_in_any_order_and_through_storage():
    frames = awkward_columns(50_000)
    parts = [distributions_of(each) for each in np.split(frames, [3, 9000, 30_000])[::-1]]
    summed = add_up(warping.from_matrix(warping.to_matrix(each)) for each in parts)
    for ours, whole in zip(summed, distributions_of(frames), strict=True):
        assert len(ours.counts) <= warping.MAX_BINS
        np.testing.assert_array_equal(ours.counts, whole.counts)
        np.testing.assert_allclose(ours.values, whole.values, rtol=1e-6)


def test_one_clip_keeps_its_level_by_leaning_on_the_population():
    random = np.random.default_rng(0)
    population = distributions_of(random.normal(0, 1, (5000, 1)).astype(np.float32))
    shout = random.normal(2, 0.3, (100, 1)).astype(np.float32)
    assert abs(SpeakerWarp(distributions_of(shout), population, 0)(shout).mean()) < 0.01
    expected = norm.ppf(0.1 * norm.cdf(exact(shout)) + 0.9 * norm.cdf(shout))
    leaning = SpeakerWarp(distributions_of(shout), population, 1000)(shout)
    np.testing.assert_allclose(norm.cdf(leaning), norm.cdf(expected), atol=0.01)


@pytest.mark.parametrize("window", [5, 6, 301, 2000])
def test_a_sliding_window_ranks_each_frame_among_its_neighbours(window):
    frames = np.random.default_rng(0).integers(0, 50, (1500, 2)).astype(np.float32)
    warped = warping.warp_sliding(frames, window)
    for at in [0, 1, 2, 3, 149, 150, 151, 700, 1174, 1349, 1350, 1496, 1497, 1499]:
        first = max(0, min(at - window // 2, len(frames) - window))
        np.testing.assert_allclose(
            warped[at], exact(frames[first:][:window])[at - first], atol=1e-6
        )
