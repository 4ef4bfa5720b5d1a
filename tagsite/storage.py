"""Local storage that behaves as an object store does: a file appears whole, and replaces its namesake."""

from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from tagsite.home import private_draft

# These can be made again, so they are not worth a wait for the disk.
_DERIVED = "previews/"


class WholeFileStorage(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with private_draft(target, durable=not name.startswith(_DERIVED)) as draft:
            draft.writelines(content.chunks())
        return name
