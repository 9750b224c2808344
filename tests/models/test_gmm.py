import numpy as np
import pytest
from helpers import InMemory
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from emotk.errors import EmotkError
from emotk.models import em
from emotk.models.gmm import Gmm, accumulate
from emotk.models.map_adaptation import AdaptedScorer, MapSettings, adapt


def clustered(count=6000, seed=0, width=6):
    random = np.random.default_rng(seed)
    centres = random.normal(0, 2, (20, width))
    frames = centres[random.integers(20, size=count)] + random.normal(size=(count, width))
    return (frames * np.geomspace(0.01, 100, width) + 5).astype(np.float32)


def log_joint(gmm, frames):
    densities = norm.logpdf(frames[:, None].astype(float), gmm.means, np.sqrt(gmm.variances))
    return densities.sum(axis=2) + np.log(gmm.weights)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("size", [1, 16, 160])
def test_an_em_step_and_likelihoods_are_scikit_learns(size):
    frames = clustered()
    start = em.initialise(InMemory(frames), em.EmSettings(num_gauss=size))
    theirs = GaussianMixture(
        size,
        covariance_type="diag",
        max_iter=1,
        reg_covar=0,
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(frames.astype(float))
    statistics = em.gather(start, InMemory(frames), threads=2)
    ours = em.update(start, statistics, variance_floor=1e-4)
    assert statistics.log_likelihood / len(frames) == pytest.approx(theirs.lower_bound_, abs=1e-4)
    np.testing.assert_allclose(ours.weights, theirs.weights_, rtol=1e-3)
    np.testing.assert_allclose((ours.means - theirs.means_) / frames.std(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(ours.variances, theirs.covariances_, rtol=2e-3)
    np.testing.assert_allclose(
        ours.log_likelihoods(frames), theirs.score_samples(frames.astype(float)), atol=0.01
    )


def test_a_known_mixture_is_recovered():
    random = np.random.default_rng(0)
    frames = np.concatenate([random.normal(-3, 1, (6000, 1)), random.normal(2, 0.5, (2000, 1))])
    gmm = em.train(InMemory(frames), em.EmSettings(num_gauss=2))
    found = np.stack([gmm.means[:, 0], np.sqrt(gmm.variances[:, 0]), gmm.weights], axis=1)
    np.testing.assert_allclose(sorted(found.tolist()), [[-3, 1, 0.75], [2, 0.5, 0.25]], atol=0.04)


@given(st.integers(0, 1000), st.integers(1, 12))
def test_em_never_lowers_the_likelihood(seed, size):
    frames = InMemory(clustered(200, seed, 3))
    gmm, history = em.initialise(frames, em.EmSettings(num_gauss=size, seed=seed)), []
    for _ in range(6):
        statistics = em.gather(gmm, frames, 1)
        history.append(statistics.log_likelihood / frames.count)
        gmm = em.update(gmm, statistics, 0.001)
    assert np.diff(history).min() > -1e-4


@given(st.integers(0, 500))
def test_statistics_add_up(cut):
    frames = clustered(500)
    gmm = em.initialise(InMemory(frames), em.EmSettings(num_gauss=8))
    whole, parts = (
        accumulate(gmm, frames),
        accumulate(gmm, frames[:cut]) + accumulate(gmm, frames[cut:]),
    )
    np.testing.assert_allclose(parts.sums, whole.sums, atol=1e-3)
    assert parts.log_likelihood == pytest.approx(whole.log_likelihood)


def test_constant_columns_silence_and_offsets_change_nothing():
    plain = np.random.default_rng(0).integers(-64, 64, (3000, 2)) / 16
    plain[:1000] = -8
    settings = em.EmSettings(num_gauss=8)
    awkward = np.column_stack([plain + 1e5, np.full(3000, 0.1)]).astype(np.float32)
    expected = em.train(InMemory(plain), settings).log_likelihoods(plain.astype(np.float32))
    gmm = em.train(InMemory(awkward), settings)
    np.testing.assert_allclose(gmm.log_likelihoods(awkward), expected + norm.logpdf(0), atol=0.01)
    assert gmm.variances[:, :2].min() >= 0.0099 * plain.var(axis=0).min()


def test_identical_frames_do_not_collapse():
    frames = np.full((50, 2), 3.0, np.float32)
    gmm = em.train(InMemory(frames), em.EmSettings(num_gauss=4))
    np.testing.assert_allclose(gmm.log_likelihoods(frames), 2 * norm.logpdf(0), atol=1e-4)


def test_fewer_frames_than_gaussians_is_refused():
    with pytest.raises(
        EmotkError, match=r"100 frames cannot train 512 Gaussians\. Use --num-gauss 5"
    ):
        em.train(InMemory(clustered(100)), em.EmSettings())


@pytest.fixture(scope="module")
def ubm():
    return em.train(InMemory(clustered()), em.EmSettings(num_gauss=32, num_iters=3))


@pytest.mark.parametrize("everything", [False, True])
def test_map_follows_its_equations(ubm, everything):
    frames = clustered()[:300] * np.float32(1.001)
    posteriors, x = softmax(log_joint(ubm, frames), axis=1), frames.astype(float)
    n = posteriors.sum(axis=0)[:, None]
    alpha = n / (n + 5)
    means = alpha * (posteriors.T @ x) / n + (1 - alpha) * ubm.means
    variances = (
        alpha * (posteriors.T @ x**2) / n + (1 - alpha) * (ubm.variances + ubm.means**2) - means**2
    )
    weights = (alpha * n / 300)[:, 0] + (1 - alpha[:, 0]) * ubm.weights
    ours = adapt(ubm, accumulate(ubm, frames), MapSettings(5, everything, everything))
    np.testing.assert_allclose((ours.means - means) / np.sqrt(ubm.variances), 0, atol=1e-4)
    np.testing.assert_allclose(
        ours.variances, variances if everything else ubm.variances, rtol=1e-3
    )
    np.testing.assert_allclose(
        ours.weights, weights / weights.sum() if everything else ubm.weights, rtol=1e-3
    )


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("top", [0, 1, 5])
def test_scores_are_ratios_over_the_top_gaussians(ubm, top, everything):
    settings = MapSettings(4, everything, everything)
    models = [adapt(ubm, accumulate(ubm, clustered(300, seed)), settings) for seed in (1, 2)]
    frames = clustered()[:200]
    chosen = np.argsort(-log_joint(ubm, frames), axis=1)[:, : top or None]
    root, *classes = (
        logsumexp(np.take_along_axis(log_joint(each, frames), chosen, 1), axis=1)
        for each in (ubm, *models)
    )
    expected = np.transpose(classes) - root[:, None]
    np.testing.assert_allclose(AdaptedScorer(ubm, models, top)(frames), expected, atol=1e-3)


@given(st.integers(2, 150), st.integers(1, 20), st.integers(1, 17), st.integers(1, 40))
def test_any_numbers_of_gaussians_dimensions_and_classes_fill_the_lanes(size, width, classes, top):
    random = np.random.default_rng(size)
    weights, shape = random.dirichlet(np.full(size, 5)), (size, width)
    ubm = Gmm(weights, random.normal(size=shape), random.uniform(0.5, 2, shape))
    models = [
        Gmm(weights, ubm.means + random.normal(0, 0.2, shape), ubm.variances)
        for _ in range(classes)
    ]
    frames = random.normal(size=(11, width)).astype("f4")

    def densities(gmm):
        logs = norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances))
        return logs.sum(axis=2) + np.log(weights)

    whole = logsumexp(densities(ubm), axis=1)
    np.testing.assert_allclose(ubm.log_likelihoods(frames), whole, atol=1e-4)
    occupancies = np.exp(densities(ubm) - whole[:, None]).sum(axis=0)
    np.testing.assert_allclose(accumulate(ubm, frames).sums[:, -1], occupancies, atol=1e-3)
    best = np.argsort(-densities(ubm))[:, :top]
    *own, shared = (
        logsumexp(np.take_along_axis(densities(each), best, 1), 1) for each in [*models, ubm]
    )
    np.testing.assert_allclose(AdaptedScorer(ubm, models, top)(frames).T, own - shared, atol=1e-3)


def test_gaussians_that_tie_are_each_counted_once():
    ubm = Gmm(np.full(40, 1 / 40), np.zeros((40, 1)), np.ones((40, 1)))
    moved = Gmm(ubm.weights, ubm.means + 1, ubm.variances)
    assert AdaptedScorer(ubm, [moved], 10)(np.ones((1, 1), "f4")) == pytest.approx(0.5)
