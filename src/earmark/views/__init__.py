"""Plots and the review page. A plot draws on the Matplotlib axes `ax`, or on new ones, and returns them."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "plots.clusters": ["plot_codebook", "plot_dendrogram", "plot_mixture"],
        "plots.frames": ["plot_features"],
        "plots.results": ["plot_confusion", "plot_size_curves", "plot_trials"],
        "plots.sequences": ["plot_dna", "plot_log_odds", "plot_posteriors"],
        "plots.spectra": ["plot_envelopes", "plot_filters", "plot_spectrogram"],
        "plots.style": ["label_colours"],
        "plots.timeline": ["plot_timeline"],
    },
)
