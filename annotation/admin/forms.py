from django import forms

from annotation.engine.scorers import SCORERS
from annotation.services.evaluation.reports import MAX_SEED
from annotation.views.forms import MethodForm


class TuningForm(MethodForm):
    eagerness = forms.TypedChoiceField(
        label="Fewer or more tags",
        coerce=int,
        choices=[
            (-2, "Far fewer"),
            (-1, "Fewer"),
            (0, "As the strategy selects"),
            (1, "More"),
            (2, "Far more"),
        ],
    )
    adaptive_weight = forms.FloatField(
        label="Weight of a novel tag's own score under adaptive (w)",
        required=False,
        min_value=0,
        max_value=1,
        help_text="Empty: as tuned. At 1, similar tags have no say.",
    )

    field_order = ["method", "strategy", "eagerness", "top_count", "adaptive_weight"]


class ThresholdForm(forms.Form):
    threshold = forms.FloatField(min_value=0, max_value=1)


class TargetForm(forms.Form):
    precision = forms.FloatField(min_value=1, max_value=100)


class ReportForm(forms.Form):
    method = forms.ChoiceField(required=False, choices=[("", "The collection's"), *((n, n) for n in SCORERS)])
    seed = forms.IntegerField(
        min_value=0, max_value=MAX_SEED, initial=0, help_text="Another seed draws other photos."
    )
    shuffled = forms.BooleanField(
        label="Shuffle the tags first",
        required=False,
        help_text="A control: with tags dealt out at random, nothing should beat the commonest tags.",
    )
