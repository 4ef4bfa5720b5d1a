"""Stop storing the counts of pairs of tags. They are counted when the similarities are."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("annotation", "0030_index_snapshots")]

    operations = [migrations.DeleteModel("TagPair")]
