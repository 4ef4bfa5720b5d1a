from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from annotation.engine.selection import STRATEGIES, Tuning
from annotation.management.base import (
    CollectionCommand,
    add_encoding_option,
    errors_as_one_line,
    print_lines,
)
from annotation.papers.services import score_files

_FILES = {
    "--truth": "ground truth: a file,tags table, or ones and zeros laid out like the scores",
    "--train-scores": "the scores that the ground truth is for, if they are not among SCORES",
    "--concept-lists": "ImageCLEF's lists for SCORES, which is then a run",
    "--train-concept-lists": "the same for --train-scores; --truth is then ImageCLEF's",
}


class Command(BaseCommand):
    help = "Chooses each photo's tags from another system's scores. It needs no collection."
    requires_system_checks = CollectionCommand.requires_system_checks
    suppressed_base_arguments = CollectionCommand.suppressed_base_arguments

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "scores", type=Path, metavar="SCORES", help="a photo a row and a tag a column, or file,tag,score"
        )
        for name, description in _FILES.items():
            parser.add_argument(name, type=Path, metavar="FILE", help=description)
        similar = parser.add_mutually_exclusive_group()
        similar.add_argument("--tag-sets", type=Path, metavar="FILE", help="a set a line, for similarities")
        similar.add_argument("--similarities", type=Path, metavar="FILE", help="tag,other,similarity")
        parser.add_argument("--strategy", choices=STRATEGIES, default="adaptive", help="default: adaptive")
        parser.add_argument("--weight", type=float, help="0 to 1; 1 ignores similarities; default: tuned")
        parser.add_argument("--k", type=int, default=Tuning.k, help="for top-k and the fall-back; default: 5")
        parser.add_argument(
            "--format", choices=("csv", "jsonl", "imageclef"), help="default: imageclef for a run, else csv"
        )
        add_encoding_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        form, encoding = _checked_format(options), options["encoding"]
        with errors_as_one_line():
            scores = score_files.read_scores(options["scores"], options["concept_lists"], encoding)
            train_scores, training, similarities = scores, None, None
            if options["train_scores"]:
                lists = options["train_concept_lists"]
                train_scores = score_files.read_scores(options["train_scores"], lists, encoding)
            if options["truth"]:
                training = score_files.read_training(train_scores, options["truth"], encoding)
            tags = scores.matrix.tags
            if options["tag_sets"]:
                similarities = score_files.similarities_from_tag_sets(options["tag_sets"], tags, encoding)
            elif options["similarities"]:
                similarities = score_files.read_similarities(options["similarities"], tags, encoding)
            settings = score_files.Settings(
                options["strategy"], similarities, options["weight"], options["k"]
            )
            chosen = score_files.choose(scores, training, settings)
            print_lines(chosen.lines(form), self.stdout)
        notices = {
            scores.matrix.notice,
            train_scores.matrix.notice,
            training.truth.notice if training else "",
        }
        self.stderr.write(" ".join([chosen.summary, *sorted(notices - {""})]), style_func=str)


def _checked_format(options: dict[str, Any]) -> str:
    if options["train_scores"] and not options["truth"]:
        raise CommandError("--train-scores needs their ground truth; name it with --truth.")
    if options["train_concept_lists"] and not options["train_scores"]:
        raise CommandError("--train-concept-lists describes a run; name it with --train-scores.")
    if options["format"] == "imageclef" and not options["concept_lists"]:
        raise CommandError("A run follows the concept lists; name them with --concept-lists.")
    return options["format"] or ("imageclef" if options["concept_lists"] else "csv")
