"""The model that ships with Earmark. `recipes/` rebuilds it."""

import functools
from pathlib import Path

from earmark.recognition.segmenter import Segmenter

BUILTIN_PATH = Path(__file__).with_name("builtin.earmark")


@functools.cache
def builtin_model() -> Segmenter:
    """The segmenter for speech, speech over music, music, other and silence."""
    return Segmenter.load(BUILTIN_PATH)
