"""Speed, memory and accuracy beside the peers. Run one as `python -m benchmarks.NAME`."""

import os

# These hold OpenBLAS to an older kernel, which would slow the peers. It reads them when NumPy loads.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
