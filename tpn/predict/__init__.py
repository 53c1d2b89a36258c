"""Labelling a collection of images from a few examples."""
