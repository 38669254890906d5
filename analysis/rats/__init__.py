"""SARSA models of contingency degradation in rats."""
