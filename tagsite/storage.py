"""Local storage that behaves as an object store does: a file appears whole, and replaces its namesake."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.files import File
from django.core.files.storage import FileSystemStorage

# These can be made again, so they are not worth a wait for the disk.
_DERIVED = "previews/"


class WholeFileStorage(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=target.parent, prefix=".", delete=False) as draft:
            try:
                draft.writelines(content.chunks())
                draft.flush()
                if not name.startswith(_DERIVED):
                    os.fsync(draft.fileno())
            except BaseException:
                Path(draft.name).unlink()
                raise
        Path(draft.name).replace(target)
        return name
