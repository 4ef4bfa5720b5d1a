from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.management.base import CollectionCommand, errors_as_one_line
from annotation.management.progress import ProgressBars
from annotation.services.site.backup import restore
from tagsite.stopping import treat_sigterm_as_ctrl_c


class Command(CollectionCommand):
    help = "Reads a whole backup into SQLite or PostgreSQL. It refuses a site that has data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--allow-missing-uploads", action="store_true", help="restore a backup that lacks uploaded photos"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        treat_sigterm_as_ctrl_c()
        with errors_as_one_line(), ProgressBars() as self.progress:
            file, is_allowed = options["file"].expanduser(), options["allow_missing_uploads"]
            restored = restore.read(file, self.progress, allow_lost_uploads=is_allowed)
        manifest = restored.manifest
        photos, users = (manifest.tables[f"annotation.{name}"].rows for name in ("photo", "user"))
        self.stdout.write(
            f"Restored the backup of {manifest.made_at[:16].replace('T', ' ')} UTC. "
            f"Photos: {photos:,}; accounts: {users:,}; stored files: {manifest.files:,}."
        )
        if restored.lost_files:
            self.note(
                f"The backup lacks stored files ({len(restored.lost_files):,}). "
                "`tagsite verify` lists the uploads among them, and makes the others again."
            )
        self.note("Indexed folders are not in a backup. `tagsite verify` shows whether they are in place.")
