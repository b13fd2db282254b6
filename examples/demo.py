"""Fit the Boston house values with the Geman-McClure loss, and print the summary."""

from robustreg import fit
from robustreg.datasets import load_boston

print(fit("medv ~ .", data=load_boston(), loss="gm").summary())
