"""Vector quantisation and clustering."""
