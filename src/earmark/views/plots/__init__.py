"""Plots, by subject. Matplotlib is imported only when something is drawn."""
