"""A collection as it is served, in the terms that the engine measures."""

from dataclasses import replace

from annotation.engine.reports.exam import Answers, Exam
from annotation.engine.reports.study import Study
from annotation.engine.scorers.fiksvm import FikSvm
from annotation.services.access import Actor
from annotation.services.learning import fitted_models, training
from annotation.services.learning.suggestions import Suggester
from annotation.services.vision import visual_words
from annotation.services.work.job_runner import Progress

# The last `served_exam`: a page of the tag table, a tag and a preview each ask for the same one.
_remembered: dict[tuple[str, int], Exam] = {}


def trained_suggester(actor: Actor, method: str | None, progress: Progress) -> Suggester:
    """`fiksvm` is too slow to refit for a trial, and is measured on the photos that its training held out."""
    suggester = Suggester(actor, method)
    if isinstance(suggester.scorer, FikSvm) and not suggester.fit.scorer:
        training.fit(actor.collection, suggester.method, progress)
        return Suggester(actor, method)
    return suggester


def study_of(suggester: Suggester, progress: Progress) -> Study:
    library = suggester.library
    if suggester.method == visual_words.METHOD:
        library = visual_words.attached(library)
    similarities = training.outside_similarities(suggester.actor.collection, suggester.words)
    study = Study(library, suggester.method, suggester.scorer, suggester.selector, suggester.fit.scorer)
    return replace(study, similarities=similarities, progress=progress)


def served_exam(suggester: Suggester) -> Exam | None:
    """The held-out photos of the model in use, under the saved settings. None before there are any."""
    collection = suggester.actor.collection
    if not (model := fitted_models.in_use(collection, suggester.method)):
        return None
    key = (model.arrays.name, suggester.words.revision)  # Settings and pins move that revision too.
    if not (exam := _remembered.get(key)):
        if not (arrays := fitted_models.answers(model)):
            return None
        exam = Exam(Answers.from_arrays(arrays, suggester.vocabulary.ids), suggester.selector)
        _remembered.clear()
        _remembered[key] = exam
    return exam
