"""Bytes in, values out. Nothing here imports Django."""
