"""Numbers that tell the compiled code which case applies. Importing them does not load Numba."""

# What a row of a sensor measures.
LINEAR, RANGE, BEARING, ELEVATION, RANGE_RATE = range(5)

# How a filter reduces its bank of Gaussians.
FAMILIES = ("imm", "gpb1", "gpb2", "mht")
IMM, GPB1, GPB2, MHT = range(4)

# MHT histories whose log-weights are this close are tied, and the earlier history survives.
TIE = 1e-9
