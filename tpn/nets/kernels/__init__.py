"""Convolution blocks that are scheduled by hand for CPUs. On other devices they run on PyTorch's own operators."""
