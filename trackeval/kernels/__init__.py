"""The compiled Gaussian step, mixture reduction and filter recursion."""
