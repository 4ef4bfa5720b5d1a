"""Files in a bucket. boto3 finds the address and the credentials by its own variables."""

import threading
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from storages.backends.s3 import S3Storage


class BucketStorage(S3Storage):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            file_overwrite=True,
            max_memory_size=16 << 20,  # A larger file is read through a temporary one.
            transfer_config=TransferConfig(use_threads=False),
            client_config=Config(
                connect_timeout=5, retries={"mode": "standard", "max_attempts": 2}, max_pool_connections=32
            ),
            **options,
        )
        self._connecting = threading.Lock()
        self._shared: Any = None

    @property
    def connection(self) -> Any:
        """One for all threads, which already share the bucket's. Each would take megabytes of its own."""
        with self._connecting:
            self._shared = self._shared or super().connection
            return self._shared
