"""Segmenters, recognisers and their scores."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "detector": ["Detector"],
        "network": ["Convolution", "Network"],
        "network_detector": ["NetworkDetector"],
        "segmenter": ["Segmenter"],
        "silence": ["SilenceGate"],
    },
)
