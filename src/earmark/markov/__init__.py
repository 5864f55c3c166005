"""Markov chains."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "alphabets": ["DNA", "PROTEIN", "UNKNOWN", "encode", "reverse_complement"],
        "chain": ["Chain", "MarkovChain"],
        "comparison": ["choose_order", "counts_per_word", "log_odds", "sliding_log_odds"],
    },
)
