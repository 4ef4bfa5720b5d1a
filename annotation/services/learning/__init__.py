"""The engine's arrays from rows, fitted models, and the suggestions that they give."""
