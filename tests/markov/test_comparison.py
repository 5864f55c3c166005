import math

import numpy as np
import pytest

from earmark.markov import DNA, MarkovChain, choose_order, counts_per_word, log_odds, sliding_log_odds


def coin(heads):
    return MarkovChain.from_probabilities([heads, 1 - heads], [[heads, 1 - heads]] * 2, alphabet="ht")


def test_log_odds_with_and_without_a_prior():
    assert log_odds(coin(0.8), coin(0.5), ["hh", "t"]) == pytest.approx(np.log([1.6**2, 0.4]))
    assert log_odds(coin(0.8), coin(0.5), "t", prior=0.2) == pytest.approx([math.log(0.4 / 4)])


def test_sliding_window():
    assert sliding_log_odds(coin(0.8), coin(0.5), "hhtt", 2) == pytest.approx(np.log([1.6**2, 0.64, 0.16]))


def test_an_impossible_symbol_affects_only_its_own_windows():
    expected = [-np.inf, math.log(4), math.log(4), -np.inf]
    assert sliding_log_odds(coin(1), coin(0.5), "thhht", 2) == pytest.approx(expected)
    assert -sliding_log_odds(coin(0.5), coin(1), "thhht", 2) == pytest.approx(expected)


def test_counts_per_word():
    assert counts_per_word(5_440_000, 2, DNA) == 85_000
    assert counts_per_word(5_440_000, 9, DNA) == pytest.approx(5.19, abs=0.005)


def test_held_out_data_finds_the_true_order():
    source = MarkovChain(2, alphabet=DNA).fit(np.random.default_rng(0).integers(4, size=100))
    choice = choose_order(source.sample(5000, 1), source.sample(5000, 2))
    assert choice.chain.order == 2
    assert choice.training_scores[4] > choice.training_scores[2]
