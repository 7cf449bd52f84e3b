"""Mask values to classes."""
