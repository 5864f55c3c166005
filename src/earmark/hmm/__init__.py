"""Hidden Markov models, and the trellis under them."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "batches": ["Batches"],
        "categorical": ["CategoricalHMM"],
        "estimator": ["BaseHMM", "Monitor"],
        "gaussian": ["GaussianHMM"],
        "mixtures": ["GMMHMM"],
        "model": ["Emission"],
        "streaming": ["StreamingViterbi"],
        "topology": ["Topology", "class_loop"],
        "trellis": ["forward", "forward_backward", "viterbi"],
    },
)
