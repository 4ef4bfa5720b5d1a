"""Turns a photo's scores into a set of tags, treating the scorer as a black box."""

from annotation.engine.selection.parameters import Tuning
from annotation.engine.selection.strategies import STRATEGIES, select, select_by_default

__all__ = ["STRATEGIES", "Tuning", "select", "select_by_default"]
