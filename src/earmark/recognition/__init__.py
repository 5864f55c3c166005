"""Segmenters, recognisers and their scores."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "classifier": ["Classifier"],
        "clip_recognisers": ["GaussianRecogniser", "KernelRecogniser"],
        "detector": ["Detector"],
        "dtw": ["dtw_distance", "dtw_distances"],
        "fusion": ["FitTest", "Member"],
        "patterns": ["Patterns"],
        "recogniser": ["Recogniser"],
        "recognisers": [
            "DTWRecogniser",
            "GMMRecogniser",
            "HMMRecogniser",
            "MarkovRecogniser",
            "VQRecogniser",
        ],
        "selection": ["Estimate", "Trial"],
        "shared_gaussians": ["SharedGaussians"],
        "views": ["CepstralView", "DetailView", "FeatureView", "SummaryView", "View"],
        "window_detector": ["WindowDetector", "Windows"],
        "dna": ["DnaModel"],
        "dna_training": ["train_dna"],
        "network": ["Convolution", "Network"],
        "network_detector": ["NetworkDetector"],
        "segmenter": ["Segmenter"],
        "silence": ["SilenceGate"],
    },
)
