"""Classifying images from very few labels."""

__version__ = "0.2.0"
