"""Tagsite's application. Importing any part of it first turns its libraries' telemetry off."""

import os

# The libraries read these once, as they load. Child processes inherit them.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
