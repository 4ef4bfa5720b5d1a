"""Turns a photo's scores into a set of tags, treating the scorer as a black box."""

from annotation.engine.selection.parameters import Tuning
from annotation.engine.selection.strategies import STRATEGIES, select

__all__ = ["STRATEGIES", "Tuning", "select"]
