"""Scripts that rebuild the built-in model and the demo recording."""
