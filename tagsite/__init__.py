"""The site's settings and processes."""

import os

# Given no keys, boto3 would ask a cloud's metadata address for some, wherever it runs.
os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
