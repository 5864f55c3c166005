"""Labelled sound, described but not yet decoded: class folders, manifests, and labelled recordings."""

from earmark.io.datasets.examples import BACKGROUND, Dataset, Example
from earmark.io.datasets.loading import load_dataset

__all__ = ["BACKGROUND", "Dataset", "Example", "load_dataset"]
