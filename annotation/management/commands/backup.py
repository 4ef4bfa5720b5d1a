from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from annotation.management.base import CollectionCommand
from annotation.services.core import access
from annotation.services.site.backup import backup
from tagsite.stopping import treat_sigterm_as_ctrl_c


class Command(CollectionCommand):
    help = "Writes every collection and account, with the uploads, to one file. The site may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE")

    def run(self, actor: access.Actor, **options: Any) -> None:
        treat_sigterm_as_ctrl_c()
        target = options["file"].expanduser()
        written = backup.write(target, self.progress)
        self.progress.close()
        what = "an incomplete backup" if written.lost_uploads or written.path != target else "the whole site"
        self.stdout.write(
            f"Wrote {what} to {written.path} ({written.path.stat().st_size / 1e6:,.1f} MB). "
            f"Photos: {written.photos:,}; uploaded files: {written.uploads:,}."
        )
        self.note(
            f"Indexed folders are not in it (files: {written.files_in_folders:,}), though their tags are. "
            "Back those folders up too."
        )
        if written.lost_derived:
            self.note(
                f"It lacks thumbnails or models that are not in storage ({len(written.lost_derived):,}). "
                "`tagsite verify` makes them again."
            )
        failures = []
        if written.lost_uploads:
            failures.append(
                f"The backup lacks uploads that are missing or damaged ({len(written.lost_uploads):,}). "
                "`tagsite verify` lists them."
            )
        if written.path != target:
            failures.append(f"{target} was not replaced, because it has files that the new backup lacks.")
        if failures:
            raise CommandError(" ".join(failures))
