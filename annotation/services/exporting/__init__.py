"""Tags going out: tables, sidecars and tagged copies."""
