"""Gaussians, mixtures and decisions."""
