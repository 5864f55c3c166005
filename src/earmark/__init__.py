"""Earmark labels sound."""

from earmark.core.lazy import lazy_exports

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "core.errors": ["EarmarkError", "EarmarkWarning"],
        "core.rows": ["Chunks"],
        "editing.cutting": ["cut"],
        "io.labels": ["read_labels", "write_labels"],
        "recognition.metrics": ["score_segments"],
        "io.audio": ["AudioReader", "read_audio"],
        "io.feature_files": ["write_features"],
        "io.model_file": ["load_model", "save_model"],
        "recognition.evaluation": ["evaluate"],
        "recognition.training": ["classify", "train"],
        "core.segments": ["Segment"],
        "recognition.builtin": ["builtin_model"],
        "recognition.segmenting": ["LiveSegmenter", "segment"],
        "views.review.page": ["review"],
    },
)
