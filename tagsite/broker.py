"""Kombu's filesystem transport, with messages that appear whole.

The stock one creates a message's file and then fills it. A worker that polls in between reads an empty
file and dies of it.
"""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        Path(self.data_folder_in).mkdir(exist_ok=True)

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:
        draft = Path(self.data_folder_in, f"{time.time_ns()}_{uuid.uuid4()}")
        draft.write_text(dumps(payload))
        draft.rename(draft.with_name(f"{draft.name}.{queue}.msg"))


class Transport(filesystem.Transport):
    Channel = Channel
