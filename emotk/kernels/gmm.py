"""GMM likelihoods, posterior pruning and Gaussian selection. Of 512, some 30 matter to a frame.

`densities` are log(weight × density), shaped (frames, Gaussians) unless stated. Rows are padded to
a multiple of LANES. Indices are unsigned where possible, so numba does not test for negative ones.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel
from emotk.kernels.lanes import (
    at_least,
    bit_count,
    broadcast,
    exp,
    load,
    maximum,
    reduce_max,
    reduce_sum,
    store,
)
from emotk.kernels.padding import LANES

NEGLIGIBLE = np.float32(-12.0)
"""A Gaussian this far under a frame's best, in log density, has a posterior under 0.00001."""
_BISECTIONS = 7
_MASK_BITS = 64


@kernel
def expand(frames: Floats, centre: Floats, scale: Floats, expanded: Floats) -> None:
    """Fill each row of `expanded` with [z, z², 1, 0...], where z = (x - centre) / scale."""
    width, inverse = len(centre), np.float32(1) / scale
    for frame in range(len(frames)):
        row = frame * expanded.shape[1]
        store(expanded, row + expanded.shape[1] - LANES, broadcast(0))
        expanded[frame, 2 * width] = 1
        if width >= LANES:
            for first in range(0, width, LANES):
                at = min(first, width - LANES)
                z = (load(frames, frame * width + at) - load(centre, at)) * load(inverse, at)
                store(expanded, row + at, z)
                store(expanded, row + width + at, z * z)
        else:
            for at in range(width):
                value = (frames[frame, at] - centre[at]) * inverse[at]
                expanded[frame, at], expanded[frame, width + at] = value, value * value


@kernel
def _row_max(densities: Floats, frame: int) -> np.float32:
    first, size = frame * densities.shape[1], densities.shape[1]
    low, high = load(densities, first), load(densities, first + size - LANES)
    for at in range(0, size // 2, LANES):
        low = maximum(low, load(densities, first + at))
        high = maximum(high, load(densities, first + size - LANES - at))
    return np.float32(reduce_max(maximum(low, high)))


@kernel
def _select(
    densities: Floats, frame: int, threshold: np.float32, found: Integers, values: Floats
) -> int:
    """List the Gaussians that reach `threshold`, and their densities. Give their number."""
    size, count = densities.shape[1], np.uint64(0)
    for first in range(0, size, _MASK_BITS):
        bits = np.uint64(0)
        for at in range(0, min(_MASK_BITS, size - first), LANES):
            bits |= at_least(load(densities, frame * size + first + at), threshold) << np.uint64(at)
        while bits:
            gaussian = np.uint64(first) + trailing_zeros(bits)
            found[count], values[count] = gaussian, densities[frame, gaussian]
            count += np.uint64(1)
            bits &= bits - np.uint64(1)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def sum_densities(densities: Floats, log_likelihoods: Floats) -> None:
    """The log-sum-exp of each row."""
    for frame in range(len(densities)):
        best, shares = _row_max(densities, frame), broadcast(0)
        for at in range(0, densities.shape[1], LANES):
            shares += exp(load(densities, frame * densities.shape[1] + at) - best)
        log_likelihoods[frame] = best + math.log(reduce_sum(shares))


@kernel
def _column_maxima(densities: Floats) -> Floats:
    count = densities.shape[1]
    best = np.full(count + _MASK_BITS, -np.inf, np.float32)
    for row in range(0, len(densities), 4):
        for at in range(0, count, LANES):
            first = row * count + at
            one = maximum(load(densities, first), load(densities, first + count))
            two = maximum(load(densities, first + 2 * count), load(densities, first + 3 * count))
            # In another order, LLVM makes this a masked store, which is slow on AMD processors.
            store(best, at, maximum(maximum(one, load(best, at)), two))
    return best


@kernel
def _select_by_gaussian(
    densities: Floats, best: Floats, starts: Integers, frames: Integers, values: Floats
) -> None:
    """Prune to a sparse (CSR) matrix: each Gaussian's frames, and its densities less `best`."""
    size, count, threshold = densities.shape[1], np.uint64(0), np.empty_like(best)
    for at in range(len(best)):
        threshold[at] = best[at] + NEGLIGIBLE
    for gaussian in range(len(densities)):
        starts[gaussian], row = count, densities[gaussian]
        for first in range(0, size, _MASK_BITS):
            bits = np.uint64(0)
            for at in range(0, _MASK_BITS, LANES):
                own = load(densities, gaussian * size + first + at)
                bits |= at_least(own, load(threshold, first + at)) << np.uint64(at)
            bits &= ~np.uint64(0) >> np.uint64(max(0, first + _MASK_BITS - size))
            while bits:
                frame = np.uint64(first) + trailing_zeros(bits)
                frames[count], values[count] = frame, row[frame] - best[frame]
                count += np.uint64(1)
                bits &= bits - np.uint64(1)
    starts[len(densities)] = count


@kernel
def _add_rows(
    expanded: Floats, starts: Integers, frames: Integers, posteriors: Floats, sums: Floats
) -> None:
    """sums += posteriors @ expanded, five SIMD registers at a time; the last ones may overlap."""
    terms = expanded.shape[1]
    for gaussian in range(len(sums)):
        for a in range(0, terms, 5 * LANES):
            last, row = terms - LANES, gaussian * terms
            b, c = min(a + LANES, last), min(a + 2 * LANES, last)
            d, e = min(a + 3 * LANES, last), min(a + 4 * LANES, last)
            sum_a, sum_b, sum_c = load(sums, row + a), load(sums, row + b), load(sums, row + c)
            sum_d, sum_e = load(sums, row + d), load(sums, row + e)
            for at in range(starts[gaussian], starts[gaussian + 1]):
                first, posterior = frames[at] * terms, posteriors[at]
                sum_a += load(expanded, first + a) * posterior
                sum_b += load(expanded, first + b) * posterior
                sum_c += load(expanded, first + c) * posterior
                sum_d += load(expanded, first + d) * posterior
                sum_e += load(expanded, first + e) * posterior
            for at, value in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d), (e, sum_e)):
                store(sums, row + at, value)


@kernel
def add_statistics(densities: Floats, expanded: Floats, sums: Floats) -> float:
    """The E step: add γ [z, z², 1] to `sums`. Give the total log-likelihood of the frames.

    Here `densities` is (Gaussians, frames), and comes from `aligned_empty`.
    """
    best, starts = _column_maxima(densities), np.empty(len(densities) + 1, np.uint32)
    frames = np.empty(densities.size, np.uint32)
    posteriors = np.empty(densities.size + LANES, np.float32)
    _select_by_gaussian(densities, best, starts, frames, posteriors)
    count, totals = starts[-1], np.zeros(len(expanded), np.float32)
    store(posteriors, count, broadcast(0))
    for at in range(0, count, LANES):
        store(posteriors, at, exp(load(posteriors, at)))
    for at in range(count):
        totals[frames[at]] += posteriors[at]
    log_likelihood = np.float64(0)
    for frame in range(len(totals)):
        log_likelihood += best[frame] + math.log(totals[frame])
        totals[frame] = 1 / totals[frame]
    for at in range(count):
        posteriors[at] *= totals[frames[at]]
    _add_rows(expanded, starts, frames, posteriors, sums)
    return float(log_likelihood)


@kernel
def _top_threshold(densities: Floats, frame: int, top: int, maxima: Floats) -> np.float32:
    """A density that `top` Gaussians or a few more reach, by bisection on groups' maxima."""
    first, size, groups = frame * densities.shape[1], densities.shape[1], len(maxima)
    highest, lowest_negated = broadcast(-np.inf), broadcast(-np.inf)
    for group in range(0, groups, LANES):
        best, at = load(densities, first + group), group + groups
        while at < size:
            best, at = maximum(best, load(densities, first + at)), at + groups
        store(maxima, group, best)
        highest, lowest_negated = maximum(highest, best), maximum(lowest_negated, 0 - best)
    bound, trial = np.float32(-np.inf), np.float32(-reduce_max(lowest_negated))
    step = reduce_max(highest) - trial
    for _ in range(_BISECTIONS):
        reached = 0
        for group in range(0, groups, LANES):
            reached += bit_count(at_least(load(maxima, group), trial))
        bound = trial if reached >= top else bound
        step *= np.float32(0.5)
        trial = bound + step
    return bound


@kernel
def _keep_best(found: Integers, values: Floats, count: int, top: int) -> None:
    for last in range(count - 1, top - 1, -1):
        worst, lowest = last, values[last]
        for at in range(last):
            worst, lowest = (at, values[at]) if values[at] < lowest else (worst, lowest)
        found[worst], values[worst] = found[last], values[last]


@kernel
def choose_top(densities: Floats, chosen: Integers, relative: Floats) -> None:
    """Gaussian selection: each frame's best Gaussians, and their densities less the first's."""
    size, top = densities.shape[1], chosen.shape[1]
    found, values = np.empty(size, np.uint32), np.empty(size, np.float32)
    maxima = np.empty(min(size, LANES * (top // 3 + 1)), np.float32)
    for frame in range(len(densities)):
        threshold = _top_threshold(densities, frame, top, maxima)
        count = _select(densities, frame, threshold, found, values)
        _keep_best(found, values, count, top)
        for rank in range(top):
            chosen[frame, rank], relative[frame, rank] = found[rank], values[rank] - values[0]


@kernel
def score_chosen(
    chosen: Integers, relative: Floats, terms: Floats, changes: Floats, peaks: Floats, sums: Floats
) -> None:
    """Each model's log-sum-exp over the chosen Gaussians, as peaks + log(sums), up to a constant.

    Its log density is the UBM's plus `terms[frame] @ changes[gaussian, :, model]`.
    """
    top, (_, width, models) = chosen.shape[1], changes.shape
    adapted = np.empty((top, LANES), np.float32)
    for frame in range(len(chosen)):
        for model in range(0, models, LANES):
            peak = broadcast(-np.inf)
            # Four independent accumulators hide the latency of the multiply-adds.
            for pair in range(0, top, 2):
                one, two = pair, min(pair + 1, top - 1)
                first = chosen[frame, one] * width * models + model
                second = chosen[frame, two] * width * models + model
                a, b = broadcast(relative[frame, one]), broadcast(relative[frame, two])
                c = d = broadcast(0)
                for half in range(width // 2):
                    at = 2 * half * models
                    even, odd = terms[frame, 2 * half], terms[frame, 2 * half + 1]
                    a += load(changes, first + at) * even
                    b += load(changes, second + at) * even
                    c += load(changes, first + at + models) * odd
                    d += load(changes, second + at + models) * odd
                store(adapted, one * LANES, a + c)
                store(adapted, two * LANES, b + d)
                peak = maximum(peak, maximum(a + c, b + d))
            shares = broadcast(0)
            for rank in range(top):
                shares += exp(load(adapted, rank * LANES) - peak)
            store(peaks, frame * models + model, peak)
            store(sums, frame * models + model, shares)
