"""Files: audio, labels, sequences, data sets and models."""
