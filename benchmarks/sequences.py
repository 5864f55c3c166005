"""HMMs against hmmlearn, Markov chains against NumPy, and the DNA commands. All on one core."""

import logging
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn import _hmmc
from hmmlearn import hmm as theirs
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, EARMARK, Table, duration, in_turns, options, peak_megabytes
from earmark import hmm, markov, read_labels
from earmark.io.fasta import read_fasta
from earmark.recognition import train_dna

PAGE = "benchmarks/sequences.md"
COLUMNS = ["Work", "Earmark", "Baseline", "Ratio", "Target"]
FIT_STEPS = 3
LAYOUTS = {
    "": np.asarray,
    "float32": np.float32,
    "column-major": np.asfortranarray,
    "every other column": lambda steps: steps.repeat(2, axis=1)[:, ::2],
}
FASTA, BED = DATA / "dna" / "chr21_part.fa.gz", DATA / "dna" / "chr21_part.bed"


def parameters(kind, states, covariance_type, in_order, width):
    rng = np.random.default_rng(0)
    transitions = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    start = np.full(states, 1 / states)
    if in_order:
        transitions, start = 0.9 * np.eye(states) + 0.1 * np.eye(states, k=1), np.eye(states)[0]
    values = {"startprob_": start, "transmat_": transitions / transitions.sum(axis=1, keepdims=True)}
    if kind == "CategoricalHMM":
        return values | {"emissionprob_": rng.dirichlet(np.ones(16), states)}
    shape = (states, 4) if kind == "GMMHMM" else (states,)
    variances = rng.uniform(0.5, 2, (*shape, width))
    values["means_"] = 0.5 * rng.normal(size=(*shape, width))
    values["covars_"] = {
        "diag": variances,
        "spherical": variances[..., 0],
        "full": variances[..., None] * np.eye(width),
        "tied": variances[..., 0, :, None] * np.eye(width),
    }[covariance_type]
    return values | ({"weights_": np.full(shape, 0.25)} if kind == "GMMHMM" else {})


class Case:
    """One model in both libraries, and data drawn from it."""

    def __init__(
        self, kind, states, sequences=1, steps=100_000, *, form="diag", in_order=False, width=39, layout=""
    ):
        self.kind, self.values = kind, parameters(kind, states, form, in_order, width)
        self.options = {"n_components": states, "n_iter": FIT_STEPS, "tol": -np.inf, "init_params": ""}
        self.options |= {} if kind == "CategoricalHMM" else {"covariance_type": form}
        self.options |= {"n_mix": 4} if kind == "GMMHMM" else {}
        self.sequences, self.steps, self.in_order, self.layout = sequences, steps, in_order, layout
        traits = [f"{states} states"] + ["left to right"] * in_order + [form] * (form != "diag")
        traits += [f"width {width}"] * (width != 39) + [layout] * bool(layout)
        self.name = f"{kind}, {', '.join(traits)}, {sequences:,} x {steps:,}"

    def model(self, library, **options):
        model = getattr(library, self.kind)(**self.options | options)
        for name, value in self.values.items():
            setattr(model, name, value.copy())
        return model

    def data(self):
        model = self.model(hmm)
        draws = (self.sequences, self.steps) if self.in_order else (1, self.sequences * self.steps)
        steps = np.vstack([model.sample(draws[1], seed)[0] for seed in range(draws[0])])
        return LAYOUTS[self.layout](steps), [self.steps] * self.sequences

    def run(self, library, method, arguments, **options):
        if method == "fit":
            return lambda: self.model(library, **options).fit(*arguments)
        return partial(getattr(self.model(library, **options), method), *arguments)

    def compare(self, method, arguments, **options):
        """Seconds for Earmark, and for the faster implementation of hmmlearn's that can do the job."""
        ours = self.run(hmm, method, arguments, n_jobs=1, **options)
        for implementation in self.rank_implementations(method, arguments, options):
            peer = self.run(theirs, method, arguments, implementation=implementation, **options)
            if (first := seconds(peer)) < 0.2:
                return tuple(in_turns({"ours": ours, "peer": peer}, budget=0.5).values())
            if first < np.inf:
                # A first run pays for fresh memory, so a slow peer gets a second.
                return in_turns({"ours": ours}, budget=0.5)["ours"], min(first, seconds(peer))
        raise RuntimeError(f"hmmlearn cannot {method} {self.name}")

    def rank_implementations(self, method, arguments, options):
        """By their time on a part of the data. Only the forward and backward passes differ."""
        if method in ("decode", "sample", "get_stationary_distribution") and "algorithm" not in options:
            return ["log"]
        lengths = arguments[1][: self.sequences // 10] or [max(50, self.steps // 10)]
        part = arguments[0][: sum(lengths)], lengths
        times = {
            name: seconds(self.run(theirs, method, part, implementation=name, **options))
            for name in ("log", "scaling")
        }
        # A near tie on so little data is noise: scaling does less work.
        return ["log", "scaling"] if times["log"] < 0.8 * times["scaling"] else ["scaling", "log"]


def seconds(run):
    """Infinite if hmmlearn's scaling underflows."""
    began = time.perf_counter()
    try:
        with np.errstate(invalid="ignore"):
            run()
    except ValueError:
        return np.inf
    return time.perf_counter() - began


def cases():
    gaussian, symbols = partial(Case, "GaussianHMM"), partial(Case, "CategoricalHMM")
    tenfold, others = (dict.fromkeys(["fit", "score", "decode"], target) for target in (10, 1))
    posteriors = {"predict_proba": 1}
    yield gaussian(8), tenfold | posteriors
    yield gaussian(8, 100, 1000), tenfold
    yield gaussian(8, 5000, 20), tenfold
    yield gaussian(32, 100, 1000), tenfold
    yield gaussian(3), others
    yield gaussian(100, 3, 1000, width=13), others
    yield gaussian(200, 3, 1000), others
    yield gaussian(8, 1000, 100, in_order=True), others | posteriors
    yield gaussian(200, 1, 2000, in_order=True), others
    yield gaussian(8, 100, 1000, layout="float32"), others
    for layout in ("column-major", "every other column"):
        yield gaussian(5, 7, 1001, width=27, layout=layout), {"fit": 1, "decode": 1}
    yield gaussian(8, 20, 1000, form="full"), others | posteriors
    for form in ("tied", "spherical"):
        yield gaussian(5, 7, 1001, width=27, form=form), {"fit": 1, "score": 1}
    yield gaussian(3, width=1), others
    yield gaussian(3, 1, 50, width=2), others | posteriors
    for case in (gaussian(3, 1, 50, width=2, form="full"), Case("GMMHMM", 3, 1, 50, width=2)):
        yield case, {"fit": 1}
    yield symbols(3, 1, 50), others
    yield symbols(5, 200, 100, in_order=True), others
    for states in (2, 5):
        yield symbols(states, 1, 30_000, in_order=True), {"fit": 1, "score": 1}
    yield Case("GMMHMM", 8, 20, 1000), others | {"fit": 20}
    for case in (symbols(3), symbols(8), symbols(32), symbols(8, 5000, 20), symbols(200, 1, 3000)):
        yield case, others | {"fit": 3, "decode": 3}


def add_row(table, name, ours, baseline, target=1):
    table.add(name, duration(ours), duration(baseline), f"{baseline / ours:.2f}x", f"{target}x")


def time_hmms(chosen):
    table = Table("hmm", ["Work", "Earmark", "hmmlearn", "Ratio", "Target"], PAGE)
    for case, targets in cases():
        if methods := [method for method in targets if chosen.wants(f"{case.name}: {method}")]:
            arguments = case.data()
            for method in methods:
                add_row(table, f"{case.name}: `{method}`", *case.compare(method, arguments), targets[method])
    for case in (Case(kind, 8, 10, 1000) for kind in ("GaussianHMM", "GMMHMM", "CategoricalHMM")):
        if chosen.wants(name := f"{case.name}: `fit` from its own start"):
            add_row(table, name, *case.compare("fit", case.data(), init_params="stmcwe", random_state=0))
        if chosen.wants(name := f"{case.kind}, 8 states: `sample` 2,000"):
            add_row(table, name, *case.compare("sample", (2000, 0)))
    case = Case("GaussianHMM", 8, 10, 1000)
    if chosen.wants(name := "GaussianHMM, 8 states: `sample` 5"):
        add_row(table, name, *case.compare("sample", (5, 0)))
    if chosen.wants(name := "GaussianHMM, 8 states: `get_stationary_distribution`"):
        add_row(table, name, *case.compare("get_stationary_distribution", ()))
    if chosen.wants(name := f"{case.name}: `decode` by posteriors"):
        add_row(table, name, *case.compare("decode", case.data(), algorithm="map"))
    table.finish(chosen.record)


def numpy_words(symbols, order):
    words = symbols[: len(symbols) - order].astype(np.intp)
    for lag in range(1, order + 1):
        words *= 4
        words += symbols[lag : len(symbols) - order + lag]
    return words


def numpy_fit(symbols, order):
    counts = np.bincount(numpy_words(symbols, order), minlength=4 ** (order + 1)).reshape(-1, 4) + 1
    return np.log(counts / counts.sum(axis=1, keepdims=True)).ravel()


def chain_runs():
    rng = np.random.default_rng(0)
    symbols = rng.integers(4, size=5_000_000, dtype=np.uint8)
    other, text = symbols[::-1].copy(), np.frombuffer(b"acgt", np.uint8)[symbols].tobytes().decode()
    new = partial(markov.MarkovChain, 5, alphabet=markov.DNA)
    chain, null, logs, null_logs = (
        new().fit(symbols),
        new().fit(other),
        numpy_fit(symbols, 5),
        numpy_fit(other, 5),
    )
    codes, reads = np.zeros(256, np.uint8), list(symbols[:1_000_000].reshape(-1, 100))
    codes[list(b"acgt")] = range(4)

    def score(part, table=logs):
        return table[numpy_words(part, 5)].sum()

    def slide():
        sums = np.cumsum((logs - null_logs)[numpy_words(symbols, 5)])
        return sums[200:] - sums[:-200]

    def choose():
        return max(range(6), key=lambda order: numpy_fit(symbols, order)[numpy_words(other, order)].sum())

    def sample():
        sums, row, drawn = np.exp(logs).reshape(-1, 4).cumsum(axis=1), 0, []
        for draw in rng.random(20_000):
            drawn.append(min(3, sums[row].searchsorted(draw)))
            row = (4 * row + drawn[-1]) % len(sums)

    yield (
        "Chain of order 5: count 5 million bases",
        lambda: new().fit(symbols),
        lambda: numpy_fit(symbols, 5),
        10,
    )
    yield "Chain of order 5: score 5 million bases", lambda: chain.score(symbols), lambda: score(symbols), 10
    yield (
        "Chain of order 5: score 5 million bases as text",
        lambda: chain.score(text),
        lambda: score(codes[np.frombuffer(text.encode(), np.uint8)]),
        1,
    )
    yield (
        "Chain of order 5: score 10,000 reads of 100",
        lambda: chain.score_sequences(reads),
        lambda: [*map(score, reads)],
        1,
    )
    yield "Chain of order 5: score one read of 100", lambda: chain.score(reads[0]), lambda: score(reads[0]), 1
    yield (
        "`log_odds`, order 5, 5 million bases",
        lambda: markov.log_odds(chain, null, symbols),
        lambda: score(symbols, logs - null_logs),
        1,
    )
    yield (
        "`sliding_log_odds`, order 5, 5 million bases",
        lambda: markov.sliding_log_odds(chain, null, symbols, 200),
        slide,
        1,
    )
    yield (
        "`choose_order`, 0 to 5, 5 million bases",
        lambda: markov.choose_order(symbols, other, alphabet=4),
        choose,
        1,
    )
    yield (
        "Chain of order 5: count one read of 100",
        lambda: new().fit(reads[0]),
        lambda: numpy_fit(reads[0], 5),
        1,
    )
    yield (
        "`score_symbols`, order 5, 5 million bases",
        lambda: chain.score_symbols(symbols),
        lambda: logs[numpy_words(symbols, 5)],
        1,
    )
    yield (
        "`to_tuples`, order 5, 5 million bases",
        lambda: chain.to_tuples(symbols),
        lambda: numpy_words(symbols, 4),
        1,
    )
    yield (
        "`encode`, 5 million bases",
        lambda: markov.encode(text, markov.DNA),
        lambda: codes[np.frombuffer(text.encode(), np.uint8)],
        1,
    )
    yield "Chain of order 5: sample 20,000 (against a loop)", lambda: chain.sample(20_000), sample, 1


def trellis_runs():
    scores, loop = np.random.default_rng(0).normal(size=(36_000, 5)), hmm.class_loop(5, 3.0, 10)
    start, matrix, wide = np.exp(loop.log_start), np.zeros((50, 50)), scores[:, loop.columns].copy()
    matrix[loop.sources, loop.targets] = np.exp(loop.log_weights)

    def stream():
        decoder = hmm.StreamingViterbi(loop)
        return [*map(decoder.push, np.split(scores, 180)), decoder.flush()]

    def both_passes():
        likelihoods = np.exp(wide)
        _, alphas, scales = _hmmc.forward_scaling(start, matrix, likelihoods)
        betas = _hmmc.backward_scaling(start, matrix, likelihoods, scales)
        return _hmmc.compute_scaling_xi_sum(alphas, matrix, betas, likelihoods)

    size = "a loop of 50 states, 36,000 steps"
    best_path = partial(_hmmc.viterbi, start, matrix, wide)
    yield f"`viterbi`, {size}", lambda: hmm.viterbi(loop, scores), best_path, 1
    yield f"`StreamingViterbi`, {size}", stream, best_path, 1
    yield (
        f"`forward`, {size}",
        lambda: hmm.forward(loop, scores),
        lambda: _hmmc.forward_scaling(start, matrix, np.exp(wide)),
        1,
    )
    yield f"`forward_backward`, {size}", lambda: hmm.forward_backward(loop, scores), both_passes, 1


def time_runs(chosen, name, runs):
    table = Table(name, COLUMNS, PAGE)
    for title, ours, baseline, target in runs:
        if chosen.wants(f"{name} {title}"):
            add_row(
                table, title, *in_turns({"ours": ours, "baseline": baseline}, budget=0.5).values(), target
            )
    table.finish(chosen.record)


def held_out_counts(folder, bases, first, end):
    """Bases right, found and labelled between `first` and `end`, by a model trained on the rest alone."""
    islands, truth = read_labels(BED), np.zeros(len(bases), bool)
    for island in islands:
        truth[island.start : island.end] = True
    rest = np.concatenate([[False], truth[:first], truth[end:], [False]])
    edges = np.flatnonzero(np.diff(rest)).reshape(-1, 2)
    (folder / "rest.fa").write_bytes(b">rest\n" + bases[:first] + bases[end:] + b"\n")
    (folder / "rest.bed").write_text("".join(f"rest\t{start}\t{stop}\tisland\n" for start, stop in edges))
    found = np.zeros(end - first, bool)
    for region in train_dna(folder / "rest.fa", folder / "rest.bed").segment(bases[first:end]):
        found[region.start : region.end] = True
    return np.array([(found & truth[first:end]).sum(), found.sum(), truth[first:end].sum()])


def measure_dna(chosen, folder):
    table = Table("dna", ["Work", "Result", "Target"], PAGE)
    bases = b"".join(piece.bases for piece in read_fasta(FASTA))
    if chosen.wants("dna CpG"):
        cuts = [len(bases) * third // 3 for third in range(4)]
        counts = [held_out_counts(folder, bases, *cuts[third : third + 2]) for third in range(3)]
        scores = [
            f"{2 * right / (found + labelled):.2f}" for right, found, labelled in (sum(counts), *counts)
        ]
        table.add(
            "CpG islands, F by base, each third held out", f"{scores[0]} ({', '.join(scores[1:])})", "0.70"
        )
    if chosen.wants("dna commands"):
        model, fasta = folder / "cpg.earmark", folder / "long.fa"
        run = partial(subprocess.run, check=True, capture_output=True)
        train = partial(run, [EARMARK, "train", FASTA, "--labels", BED, "-o", model])
        table.add("`earmark train`, 1.7 million bases", duration(in_turns({"": train}, rounds=1)[""]), "")
        run([EARMARK, "segment", FASTA, "-m", model])
        lines = b"".join(bases[start : start + 50] + b"\n" for start in range(0, 1_250_000, 50))
        for millions in (25, 250):
            with fasta.open("wb") as file:
                file.writelines([b">long\n", *[lines] * (millions * 4 // 5)])
            began = time.perf_counter()
            peak = peak_megabytes([EARMARK, "segment", fasta, "-m", model, "-f", "bed"])
            result = f"{duration(time.perf_counter() - began)}, {peak:.0f} MB"
            table.add(
                f"`earmark segment`, one record of {millions} million bases", result, "Under 1 GB; linear"
            )
    table.finish(chosen.record)


def main():
    chosen = options(__doc__)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        time_hmms(chosen)
        time_runs(chosen, "trellis", trellis_runs())
        time_runs(chosen, "chains", chain_runs())
        if FASTA.exists():
            measure_dna(chosen, Path(folder))


if __name__ == "__main__":
    main()
