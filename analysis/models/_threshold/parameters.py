"""The parameters that the paper's models add to a rule's own."""

import numpy as np

from ..parameter import Parameter

K = Parameter("k", 0, 10, default=1)
TAU = Parameter("tau", 0, 1000, default=10, grid=(0, *np.geomspace(0.01, 1000, 200)))
RHO = Parameter("rho", -20, 20, default=1)
BIAS = Parameter("bias", -20, 20, default=0)
WEIGHTS = (TAU, RHO, BIAS)
