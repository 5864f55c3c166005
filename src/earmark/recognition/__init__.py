"""Segmenters, recognisers and their scores."""
