"""Fitting a filter's parameters, judged on runs that the fit has not seen."""
