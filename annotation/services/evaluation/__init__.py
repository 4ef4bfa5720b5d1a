"""Measuring a collection's suggestions, and tuning them by what was measured."""
