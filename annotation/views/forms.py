"""The pages' forms."""

from typing import Any, Self

from django import forms
from django.http import HttpRequest
from django.utils.translation.trans_real import parse_accept_lang_header

from annotation.engine.starter import ENGLISH, LANGUAGES
from annotation.formats.keywords import MAX_NAME_LENGTH
from annotation.models import Role
from annotation.services.browsing.search import SHOWN, Criteria
from annotation.services.site.accounts import collections
from annotation.services.site.accounts.collections import BOUNDS
from annotation.views.base import valid

MAX_ID = 2**63 - 1
_EAGERNESS_LABELS = ("Far fewer", "Fewer", "The usual number", "More", "Far more")


class SearchForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=1000)
    pictures = forms.BooleanField(required=False)
    text = forms.CharField(label="Description", required=False, max_length=300)
    tag = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput)
    like = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID, widget=forms.HiddenInput)
    show = forms.ChoiceField(required=False, choices=SHOWN)
    found = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    folder = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    up = forms.IntegerField(required=False, min_value=0)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    rating = forms.TypedChoiceField(
        required=False,
        coerce=int,
        empty_value=None,
        choices=[("", "Any"), *((str(n), f"{n}+ stars") for n in range(1, 6))],
    )
    camera = forms.CharField(required=False, max_length=255)

    def criteria(self) -> Criteria:
        values = dict(valid(self))
        tag_id = values.pop("tag")
        return Criteria(tag_ids=(tag_id,) if tag_id else (), **values)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class LanguageForm(forms.Form):
    starter_language = forms.ChoiceField(
        label="Language of the starter words",
        choices=LANGUAGES.items(),
        required=False,
        help_text="Tagsite suggests these words until it has learned yours. Words in use are never renamed.",
    )

    @classmethod
    def for_browser(cls, request: HttpRequest) -> Self:
        """Return the form with the browser's first language that there are starter words in."""
        asked = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
        codes = (code.partition("-")[0] for code, _ in asked)
        return cls(initial={"starter_language": next((code for code in codes if code in LANGUAGES), ENGLISH)})

    def clean(self) -> dict[str, Any]:
        """Leave out a language that was not sent, so that it stays as it is."""
        if not self.cleaned_data.get("starter_language"):
            self.cleaned_data.pop("starter_language", None)
        return self.cleaned_data


class NewCollectionForm(LanguageForm):
    name = forms.CharField(max_length=collections.MAX_NAME_LENGTH)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100)
    read_only = forms.BooleanField(label="Read-only", required=False)


class CollectionForm(NewCollectionForm):
    field_order = ["name", "shares_originals", "uses_starter_words", "starter_language"]

    shares_originals = forms.BooleanField(
        label="Share originals",
        required=False,
        help_text="Lets every member download the original files, with their positions, and see their paths.",
    )
    uses_starter_words = forms.BooleanField(
        label="Suggest starter words",
        required=False,
        help_text="Thousands of words for everyday things and their kinds."
        " Where you have your own word for a thing, yours is used.",
    )
    closed_vocabulary = forms.BooleanField(
        required=False,
        help_text="Only the tags in use or in an imported vocabulary can be given or suggested.",
    )


class EagernessForm(forms.Form):
    eagerness = forms.TypedChoiceField(
        label="Fewer or more tags",
        coerce=int,
        choices=list(enumerate(_EAGERNESS_LABELS, start=BOUNDS["eagerness"]["min_value"])),
        help_text="How many of a photo's suggestions are highlighted, ready to accept.",
    )


class PrecisionForm(forms.Form):
    precision = forms.FloatField(required=False)


class TagForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH)
    parent = forms.CharField(
        label="Under", required=False, max_length=2000, help_text="A tag, or a path such as Places › Europe."
    )
    synonyms = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 2}), help_text="One on each line."
    )
    description = forms.CharField(
        required=False,
        max_length=300,
        help_text="What it looks like, to guide the model: “a small brown terrier”.",
    )
    is_noise = forms.NullBooleanField(
        label="Shows in a photo",
        required=False,
        widget=forms.Select(
            choices=[("", "As measured"), ("False", "Yes"), ("True", "No: never preselect it")]
        ),
    )
    never_suggest = forms.BooleanField(required=False)
    never_export = forms.BooleanField(required=False)
    is_category = forms.BooleanField(
        label="Category: export it only as a level above other tags", required=False
    )
    forget_former_paths = forms.BooleanField(label="Forget its earlier names", required=False)
