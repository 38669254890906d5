"""The paper's models: a threshold ``k`` gives outcomes to presses, and the fit is exact."""
