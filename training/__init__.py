"""Makes every weight that ships with Tagsite: `python -m training DATA_FOLDER`."""
