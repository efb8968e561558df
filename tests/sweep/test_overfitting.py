"""The deflated Sharpe ratio and the probability of overfitting, against SciPy and on noise."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import liushui as ls
from liushui._base.native import core
from sample_bars import bars, days, long_table, stored, walks
from sweep_samples import cross


def sharpes(returns):
    return returns.mean(axis=0) / returns.std(axis=0, ddof=1)


def reference_deflated(returns, chosen, trials):
    upper = stats.norm.isf([1 / trials, 1 / (trials * np.e)])
    luck = sharpes(returns).std(ddof=1) * (upper @ [1 - np.euler_gamma, np.euler_gamma])
    own = returns[:, chosen]
    sharpe, kurtosis = sharpes(own), stats.kurtosis(own, fisher=False)
    variance = (1 - stats.skew(own) * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (len(own) - 1)
    return sharpe, luck, stats.norm.cdf((sharpe - luck) / np.sqrt(variance))


def reference_overfitting(returns, blocks):
    edges = np.arange(blocks + 1) * len(returns) // blocks
    block_of = np.repeat(np.arange(blocks), np.diff(edges))
    logits, losses = [], []
    for half in itertools.combinations(range(blocks), blocks // 2):
        trains = np.isin(block_of, half)
        chosen, tested = sharpes(returns[trains]).argmax(), sharpes(returns[~trains])
        rank = stats.rankdata(tested)[chosen] / (len(tested) + 1)
        logits.append(np.log(rank / (1 - rank)))
        losses.append(tested[chosen] < 0)
    return np.mean((1 - np.sign(logits)) / 2), np.mean(losses)


def gathered(returns, blocks):
    sums = core.TrialReturns(len(returns), blocks)
    for column in np.ascontiguousarray(returns.T):
        sums.add(column)
    return sums


def deflated_best(sums, returns):
    return sums.deflate(returns[:, sharpes(returns).argmax()].copy(), returns.shape[1])[2]


@pytest.mark.parametrize(("periods", "trials", "blocks"), [(203, 30, 8), (64, 7, 6), (50, 2, 2)])
def test_against_scipy(periods, trials, blocks):
    returns = 0.011 - np.random.default_rng(trials).exponential(0.01, (periods, trials))
    sums = gathered(returns, blocks)
    assert sums.cross_validate() == pytest.approx(reference_overfitting(returns, blocks), abs=1e-12)
    for count in (trials, 10**6):
        expected = reference_deflated(returns, 1, count)
        assert sums.deflate(returns[:, 1].copy(), count) == pytest.approx(expected, rel=1e-9)


def test_the_best_of_a_thousand_noises_is_not_significant_and_a_planted_signal_is():
    chances = []
    for seed in range(40):
        returns = np.random.default_rng(seed).normal(0, 0.01, (500, 1000))
        sums = gathered(returns, 10)
        assert deflated_best(sums, returns) < 0.95
        best = returns[:, sharpes(returns).argmax()].copy()
        assert sums.deflate(best, 1)[2] > 0.99, "it would pass for skill if it were the only one"
        chances.append(sums.cross_validate()[0])
    assert np.mean(chances) == pytest.approx(0.5, abs=0.06)
    returns[:, 123] += 0.004
    sums = gathered(returns, 16)
    assert deflated_best(sums, returns) > 0.99
    assert max(sums.cross_validate()) < 0.02


def test_trials_that_never_vary_or_never_differ():
    noise = np.random.default_rng(0).normal(0, 0.01, (64, 5))
    same = gathered(noise[:, [0, 0, 0]], 8)
    assert same.cross_validate()[0] == 0.5
    with_flat = gathered(np.column_stack([noise, np.zeros(64), np.full(64, 0.001)]), 8)
    own = noise[:, 0].copy()
    assert with_flat.deflate(own, 7) == gathered(noise, 8).deflate(own, 7)
    assert np.isnan(with_flat.deflate(np.zeros(64), 7)[2])
    assert np.isnan(gathered(noise[:, :1], 8).cross_validate()).all()
    assert np.isnan(gathered(noise[:15], 8).cross_validate()).all()


def test_a_sweeps_statistics_count_every_trial_in_its_folder(tmp_path):
    data = stored(tmp_path, walks(120))
    earlier = ls.sweep(data, cross, {"fast": [2, 3, 4], "slow": [7, 11]}, out=tmp_path / "out")
    later = ls.sweep(data, cross, {"fast": [4, 5, 0], "slow": [11]}, out=tmp_path / "out")
    returns = np.column_stack([earlier.returns(), later.returns([1])])
    found = later.overfitting(other_trials=12, blocks=6)
    assert (found["trials"], found["compared"]) == (6 + 2 + 12, 7)
    assert found["trial"] == later.table.plain_sharpe_ratio.idxmax()
    sharpe, luck, deflated = reference_deflated(returns, 5 + found["trial"], 20)
    figures = [found[name] for name in ("sharpe", "luck_sharpe", "deflated_sharpe")]
    assert figures == pytest.approx([sharpe * 243**0.5, luck * 243**0.5, deflated], rel=1e-9)
    chances = found["overfitting_probability"], found["loss_probability"]
    assert chances == pytest.approx(reference_overfitting(returns, 6))
    with pytest.raises(ls.Error, match="blocks is 7"):
        later.overfitting(blocks=7)


def noise_market(seed, foresight):
    """Closes that are a martingale. Only `omen` knows anything, and only with foresight."""
    random = np.random.default_rng(seed)
    frames = {}
    for number in range(1, 17):
        moves = random.normal(0, 0.01, 160)
        frame = bars((50 * np.cumprod(1 + moves)).round(2), days(160))
        omen = foresight * np.append(moves[1:], 0) + random.normal(0, 0.01, 160)
        heads, tails = random.normal(size=(2, 160))
        frames[f"{number:06}.SZ"] = frame.assign(omen=omen, heads=heads, tails=tails)
    return ls.Data.from_frame(long_table(frames))


def guess(number):
    noise = f"delay(heads, {1 + number % 32}) + delay(tails, {1 + number // 32})"
    return ls.Rotation(noise if number else "omen", top=1)


def test_backtests_of_noise_and_of_a_planted_signal():
    def judge(seed, foresight, trials):
        data, rules = noise_market(seed, foresight), ls.Rules.frictionless(fill="close")
        result = ls.sweep(
            data, guess, {"number": range(trials)}, rules=rules, start_date=days(34)[-1]
        )
        assert result.table.digest.nunique() == trials
        return result.overfitting(blocks=10)

    thousand = judge(0, 0, 1000)
    assert thousand["sharpe"] > 2
    assert not thousand["significant"]
    noise = pd.DataFrame([judge(seed, 0, 40) for seed in range(1, 17)])
    assert not noise.significant.any()
    assert noise.overfitting_probability.mean() == pytest.approx(0.5, abs=0.12)
    planted = judge(0, 1, 200)
    assert (planted["trial"], planted["significant"]) == (0, True)
    assert planted["overfitting_probability"] < 0.02
