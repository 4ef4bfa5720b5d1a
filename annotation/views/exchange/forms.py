from django import forms

from annotation.models.files import SidecarSettings


class FolderForm(forms.Form):
    path = forms.CharField(label="Folder", max_length=4096)


class FileForm(forms.Form):
    file = forms.FileField(label="File")


class SidecarForm(forms.Form):
    naming = forms.ChoiceField(label="Name new sidecars", choices=SidecarSettings.Naming.choices)
    after_each_change = forms.BooleanField(label="Write sidecars after each change", required=False)
    machine_tags = forms.BooleanField(label="Also write automatic tags that nobody confirmed", required=False)
