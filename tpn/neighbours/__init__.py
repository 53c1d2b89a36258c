"""Nearest neighbours and sparse graphs, for collections too large for a dense matrix."""
