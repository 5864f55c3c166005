"""What every other package builds on: errors, checks, kernels, the fit loop and the runner."""
