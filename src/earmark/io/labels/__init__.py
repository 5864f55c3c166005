"""Label files: CSV, JSON, Audacity, TextGrid, RTTM, Raven, HTK, BED and pyAudioAnalysis segments."""

from earmark.io.labels.formats import FORMATS, LABEL_EXTENSIONS, choose_format
from earmark.io.labels.reading import find_recording, read_label_table, read_labels
from earmark.io.labels.writing import LabelWriter, format_labels, write_labels

__all__ = [
    "FORMATS",
    "LABEL_EXTENSIONS",
    "LabelWriter",
    "choose_format",
    "find_recording",
    "format_labels",
    "read_label_table",
    "read_labels",
    "write_labels",
]
