"""Seeded simulations of the intervals, the ratings and the sequential test."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize

from dominoes_agents import load
from dominoes_env import Rules
from dominoes_training.arena import compare
from dominoes_training.arena.comparison import Sprt
from dominoes_training.arena.intervals import Z_SEQUENTIAL, across_seeds, interval, log_likelihood
from dominoes_training.arena.round_robin import fit_ratings
from dominoes_training.arena.series import Job, Series, play
from dominoes_training.arena.tally import Tally

ELO = 400 / math.log(10)


def coverage(chances, groups, trials=20_000):
    """How often the interval holds the true rate, when a group wins w matches with chances[w]."""
    counts = np.random.default_rng(0).multinomial(groups, chances, trials)
    distinct, which = np.unique(counts, axis=0, return_inverse=True)
    low, high = interval(distinct)[which.ravel()].T
    rate = np.dot(chances, np.linspace(0, 1, len(chances)))
    return np.mean((low <= rate) & (rate <= high))


@pytest.mark.parametrize(
    "chances",
    [
        (0.2, 0.6, 0.2),
        (0.45, 0.1, 0.45),  # rotations that mostly agree, which a binomial interval would miss
        (0.01, 0.98, 0.01),  # a bot against nearly itself
        (0.98, 0.0199, 0.0001),
        (0.0001, 0.0199, 0.98),
        (0.25, 0.55, 0.15, 0.04, 0.01),
    ],
)
def test_intervals_cover_95_percent(chances):
    assert 0.945 <= coverage(chances, 5000, trials=8000) <= 0.965


@pytest.mark.parametrize("groups", [5, 50, 1000])
@pytest.mark.parametrize(
    "rare",
    [
        lambda p: (1 - p, p, 0),  # near 0%
        lambda p: (0, p, 1 - p),  # near 100%
        lambda p: (0, 1 - p, p),  # nearly every group is split
        lambda p: (1 - p, 0, p),  # groups are won whole
        lambda p: (1 - p, p, 0, 0, 0),
    ],
)
def test_intervals_keep_covering_when_a_result_is_rare(rare, groups):
    expected_counts = np.geomspace(0.02, min(groups / 2, 20), 14)
    assert min(coverage(rare(n / groups), groups, 5000) for n in expected_counts) >= 0.935


def test_groups_that_all_end_alike_still_give_a_width():
    assert interval([100, 0, 0]) == pytest.approx([0, 0.0417], abs=1e-4)
    assert interval([0, 0, 100]) == pytest.approx([0.9583, 1], abs=1e-4)
    assert interval([0, 100, 0]) == pytest.approx([0.4769, 0.5231], abs=1e-4)


@pytest.mark.parametrize(("wins", "matches"), [(81, 263), (0, 20), (1, 29), (10**9, 3 * 10**9)])
def test_groups_of_one_give_wilsons_corrected_interval(wins, matches):
    from scipy.stats import binomtest

    expected = binomtest(wins, matches).proportion_ci(method="wilsoncc")
    assert interval([matches - wins, wins]) == pytest.approx(list(expected), abs=1e-9)


@pytest.mark.parametrize("counts", [(20, 50, 30), (0, 40, 0), (0, 3, 9), (7, 0, 0, 2, 0)])
@pytest.mark.parametrize("rate", [0.3, 0.51])
def test_the_likelihood_equals_a_general_optimisers(counts, rate):
    counts = np.array(counts)
    seen, shares = counts > 0, np.linspace(0, 1, len(counts))
    best = minimize(
        lambda q: -counts[seen] @ np.log(q[seen] * counts.sum() / counts[seen]),
        np.full(len(counts), 1 / len(counts)),
        bounds=[(1e-12, 1)] * len(counts),
        constraints={"type": "eq", "fun": lambda q: [q.sum() - 1, q @ shares - rate]},
        tol=1e-10,
    )
    assert log_likelihood(counts, rate) == pytest.approx(-best.fun, abs=1e-4)


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize("matches", [10, 10_000])
@pytest.mark.parametrize("same_deals", [False, True])
def test_the_interval_across_seeds_covers_their_true_mean(seeds, matches, same_deals):
    """On the same deals, each seed wins exactly those that are easy enough for it."""
    rng, trials = np.random.default_rng(0), 800
    for truth, spread in [(0.7, 0), (0.7, 0.005), (0.5, 0.1), (0.05, 0.01)]:
        rates = np.sort(rng.normal(truth, spread, (trials, seeds)).clip(0, 1))
        if same_deals:
            wins = rng.multinomial(matches, np.diff(rates, prepend=0, append=1)).cumsum(1)[:, :-1]
        else:
            wins = rng.binomial(matches, rates)
        distinct, which = np.unique(wins, return_inverse=True)
        own = interval(np.stack([matches - distinct, distinct], -1))[which.reshape(wins.shape)]
        low, high = np.transpose(
            [
                across_seeds(list(zip(*each, strict=True)), same_deals=same_deals)[1]
                for each in zip((wins / matches).tolist(), own, strict=True)
            ]
        )
        assert np.mean((low <= truth) & (truth <= high)) >= 0.93, (truth, spread)
        assert (low < high).all()


def test_seeds_that_tie_keep_the_luck_of_their_matches():
    tied = [(0.7, (0.68, 0.71))] * 4
    assert across_seeds(tied, same_deals=True)[1] == pytest.approx((0.68, 0.71))
    assert across_seeds(tied, same_deals=False)[1] == pytest.approx((0.69, 0.705))
    exact = [(each, (each, each)) for each in (0.6, 0.7, 0.8)]
    assert across_seeds(exact, same_deals=True)[1] == pytest.approx((0.4516, 0.9484), abs=1e-4)
    for seeds in (tied[:1], exact[1:2] * 3):
        assert across_seeds(seeds, same_deals=True) == (pytest.approx(0.7), None)


def test_the_interval_of_the_points_covers_with_few_and_lopsided_matches():
    rules, rng, held = Rules(target_score=1), np.random.default_rng(0), []
    job = Job(Series(rules, "casual", "master", 0), 0, 4000, False)
    outcomes = play(job, load("casual", rules), load("master", rules)).outcomes
    truth = outcomes["scores"][:, [0, 1], [0, 1]].sum() / outcomes["rounds"].sum()
    for _ in range(2000):
        (tally := Tally(2, False)).add(rng.choice(outcomes, 30))
        low, high = tally._points_interval(30)
        held.append(low <= truth <= high)
    assert 0.935 <= np.mean(held) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize(("alpha", "beta", "rate"), [(0.25, 1e-4, 0.5), (0.05, 0.05, 0.525)])
def test_intervals_cover_although_the_sequential_test_picks_the_end(alpha, beta, rate):
    rng, counts = np.random.default_rng(4), []
    for _ in range(300):
        scores = rng.binomial(2, rate, 500)
        used = Sprt(2, margin=0.1, alpha=alpha, beta=beta).take(scores)
        counts.append(np.bincount(scores[:used], minlength=3))
    low, high = interval(counts, Z_SEQUENTIAL).T
    assert np.mean((low <= rate) & (rate <= high)) >= 0.95


def test_compare_gives_those_wider_intervals():
    for result in compare("master", "smart").results:
        assert result.ci95 == pytest.approx(interval(result.group_wins, Z_SEQUENTIAL))


def verdicts(chances, trials, margin=0.05):
    rng = np.random.default_rng(1)
    found = []
    for _ in range(trials):
        test = Sprt(len(chances) - 1, margin=margin, alpha=0.05, beta=0.05)
        while test.take(rng.choice(len(chances), 300, p=chances)) is None:
            pass
        found.append(test.verdict)
    return np.array(found)


@pytest.mark.parametrize(
    ("chances", "truth"),
    [
        ((0.15, 0.7, 0.15), "level"),
        ((0.02, 0.96, 0.02), "level"),
        ((0.1, 0.7, 0.2), "stronger"),  # by just the margin
        ((0.11, 0.88, 0.01), "weaker"),
    ],
)
@pytest.mark.slow
def test_the_sequential_test_keeps_its_error_rates(chances, truth):
    trials = 400
    errors = np.mean(verdicts(chances, trials) != truth)
    assert errors <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / trials)


def test_the_sequential_test_stops_at_one_group_however_they_arrive():
    scores = np.random.default_rng(2).choice(3, 20_000, p=(0.19, 0.6, 0.21))
    stops = set()
    for size in (97, 1500, len(scores)):
        test = Sprt(2, margin=0.02, alpha=0.05, beta=0.05)
        for start in range(0, len(scores), size):
            if used := test.take(scores[start : start + size]):
                stops.add((start + used, test.verdict, *test.ratios))
                break
    ((stop, *_),) = stops
    assert Sprt(2, margin=0.02, alpha=0.05, beta=0.05).take(scores[: stop - 1]) is None


def simulated_scores(rng, elos, sides, groups):
    """Each pair's histogram, from matches that follow the model."""
    scores = {}
    for a, b in itertools.combinations(range(len(elos)), 2):
        odds = math.exp((elos[a] - elos[b]) / ELO)
        points = rng.binomial(sides, odds / (odds + sides - 1), groups)
        if sides > 2:
            points += sides - rng.binomial(sides, 1 / (1 + (sides - 1) * odds), groups)
        scores[a, b] = np.bincount(points, minlength=3 if sides == 2 else 2 * sides + 1)
    return scores


@pytest.mark.parametrize(
    ("elos", "sides", "groups", "most"),
    [
        ((0, -350, 120, 0), 2, 500, 0.97),
        ((0, -350, 120, 0), 4, 300, 0.97),
        ((0, -900, 800), 2, 100, 1),  # perfect scores are common
        ((0, 50), 2, 15, 1),
        ((0, -350, 120), 4, 3, 1),
    ],
)
def test_rating_intervals_cover_95_percent(elos, sides, groups, most):
    rng, held = np.random.default_rng(3), []
    names = [str(number) for number in range(len(elos))]
    for _ in range(400):
        for rating in fit_ratings(names, sides, simulated_scores(rng, elos, sides, groups)):
            if rating.agent != "0":
                (low, high), truth = rating.ci95, elos[int(rating.agent)]
                held.append((low is None or low <= truth) and (high is None or truth <= high))
    assert 0.93 <= np.mean(held) <= most


def test_three_wins_to_one_is_191_elo():
    best, anchor = fit_ratings(["anchor", "best"], 2, {(0, 1): [50_000, 50_000, 0]})
    assert (anchor.elo, anchor.ci95) == (0, (0, 0))
    assert best.elo == pytest.approx(400 * math.log10(3), abs=0.01)


def test_a_perfect_score_has_a_finite_rating_and_an_open_interval():
    scores = {(0, 1): [50, 0, 0], (0, 2): [0, 0, 50], (1, 2): [0, 0, 50]}
    best, _, worst = fit_ratings(["anchor", "best", "worst", "absent"], 2, scores)
    assert 0 < best.ci95[0] < best.elo < 2000
    assert best.ci95[1] is None
    assert worst.ci95 == (None, pytest.approx(-best.ci95[0]))
