import itertools
import math
from collections import Counter

import numpy as np
import pytest

import earmark
from earmark.core.errors import DataError, NotFittedError, OptionError
from earmark.markov import DNA, PROTEIN, UNKNOWN, MarkovChain, encode, reverse_complement

ISLAND = [
    [0.18, 0.27, 0.43, 0.12],
    [0.17, 0.37, 0.27, 0.19],
    [0.16, 0.34, 0.38, 0.12],
    [0.08, 0.36, 0.38, 0.18],
]


def plain_words(sequence, order):
    context = ()
    for symbol in sequence:
        if symbol != UNKNOWN:
            yield context, symbol
        context = () if symbol == UNKNOWN or not order else (*context, symbol)[-order:]


def test_the_probability_of_cggt():
    chain = MarkovChain.from_probabilities([0.25] * 4, ISLAND, alphabet=DNA)
    assert math.exp(chain.score("cggt")) == pytest.approx(0.25 * 0.27 * 0.0456)
    assert np.exp(chain.score_symbols("CGgt")) == pytest.approx([0.25, 0.27, 0.38, 0.12])


@pytest.mark.parametrize(("size", "order"), [(1, 2), (2, 7), (3, 0), (4, 1), (4, 5), (5, 3), (200, 1)])
@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_counts_and_scores_match_a_plain_loop(size, order, dtype):
    rng = np.random.default_rng(order)
    sequences = [rng.integers(size, size=length).astype(dtype) for length in (1, 3, 2048, 7000)]
    sequences[-1][[0, 5, 6, 2046, 4096, 6999]] = UNKNOWN
    words = [list(plain_words(each.tolist(), order)) for each in sequences]
    counts = Counter(itertools.chain(*words))
    totals = Counter(context for context, _ in itertools.chain(*words))
    chain = MarkovChain(order, alphabet=size, pseudocount=0.5).fit(sequences)
    expected = [
        sum(math.log((counts[word] + 0.5) / (totals[word[0]] + 0.5 * size)) for word in each)
        for each in words
    ]
    assert chain.score_sequences(sequences) == pytest.approx(expected)
    assert chain.score_symbols(np.concatenate(sequences), [1, 3, 2048, 7000]).sum() == pytest.approx(
        sum(expected)
    )
    assert chain.counts_.sum() == counts.total()


def test_maximum_likelihood_and_pseudocounts():
    assert MarkovChain(pseudocount=0).fit("aabab").transitions == pytest.approx(
        np.array([[1 / 3, 2 / 3], [1, 0]])
    )
    assert MarkovChain(pseudocount=0).fit("aabab").score("abb") == -np.inf
    assert MarkovChain(alphabet="abc").fit("aabab").score("ac") == pytest.approx(math.log(2 / 4 * 1 / 6))
    with pytest.raises(DataError, match="'c' is not in the alphabet"):
        MarkovChain().fit("aabab").score("ac")


@pytest.mark.parametrize("order", [0, 1, 2])
def test_with_an_end_state_all_lengths_share_the_probability(order):
    chain = MarkovChain(order, end_state=True, pseudocount=0.1).fit(["a", "b", "ab", "a", "ba"])
    sequences = ["".join(each) for length in range(1, 15) for each in itertools.product("ab", repeat=length)]
    empty = chain.chain_.probabilities[0, -1]
    assert np.exp(chain.score_sequences(sequences)).sum() + empty == pytest.approx(1, abs=2e-3)
    lengths = [len(chain.sample(100, seed)) for seed in range(500)]
    assert np.mean(lengths) == pytest.approx(
        np.exp(chain.score_sequences(sequences)) @ [*map(len, sequences)], rel=0.15
    )


@pytest.mark.parametrize("end_state", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_first_order_form_scores_alike(order, end_state):
    rng = np.random.default_rng(0)
    chain = MarkovChain(order, alphabet=DNA, end_state=end_state).fit(rng.integers(4, size=(30, 20)))
    for sequence in ("a", "cg", "gattacagattaca", "acgnntgcan"):
        assert chain.to_first_order().score(chain.to_tuples(sequence)) == pytest.approx(chain.score(sequence))


def test_a_sample_has_the_chains_statistics():
    chain = MarkovChain(2, alphabet=DNA).fit("acgtacgggtacccagtagcatcgatttagc" * 3)
    text = chain.sample(200_000, 0)
    assert text == chain.sample(200_000, 0)
    np.testing.assert_allclose(MarkovChain(2).fit(text).transitions, chain.transitions, atol=0.03)
    assert chain.n_parameters == 48


def test_case_is_ignored_and_an_unknown_letter_breaks_the_context():
    chain = MarkovChain(2).fit("ACGTNacgtaacc")
    assert chain.chain_.alphabet == DNA
    assert chain.score("acgNRyTTa") == pytest.approx(chain.score(["ACG", "tta"]))
    assert encode("AcX*", PROTEIN).tolist() == [0, 1, UNKNOWN, UNKNOWN]
    assert encode("aA", "Aa").tolist() == [1, 0]
    assert reverse_complement("AAcgNRt") == "aYNcgTT"


def test_saves_and_loads(tmp_path):
    chain = MarkovChain(3, end_state=True).fit(["gattaca", "cat"])
    chain.save(tmp_path / "chain.earmark")
    assert earmark.load_model(tmp_path / "chain.earmark").score("tacat") == chain.score("tacat")


@pytest.mark.parametrize(
    "sequence", [[0, 4], [-2, 0], [0.5, 1], [], "acgt", np.array([0, 2**32]), [[0, 1], []]]
)
def test_bad_sequences_are_refused(sequence):
    with pytest.raises(DataError):
        MarkovChain(alphabet=4).fit(sequence)


def test_bad_options_are_refused():
    for options in ({"order": -1}, {"order": 20}, {"order": 10**9}, {"pseudocount": -1}, {"alphabet": "aa"}):
        with pytest.raises(OptionError):
            MarkovChain(**options).fit("acgt")
    with pytest.raises(NotFittedError):
        MarkovChain().score("acgt")
