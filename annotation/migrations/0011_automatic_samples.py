import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_tags_where_it_is_off(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    stopped = apps.get_model("annotation", "Collection").objects.filter(automatic_precision=None)
    stopped.update(automatic_stopped_at=django.utils.timezone.now())


class Migration(migrations.Migration):

    dependencies = [
        ('annotation', '0010_deleting_for_good'),
    ]

    operations = [
        migrations.AddField(
            model_name='collection',
            name='automatic_stopped_at',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name='Sample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('precision', models.FloatField()),
                ('population', models.PositiveIntegerField()),
                ('size', models.PositiveIntegerField()),
                ('drawn_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('collection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='samples', to='annotation.collection')),
            ],
        ),
        migrations.CreateModel(
            name='SampledTag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('drawn_name', models.CharField(max_length=255)),
                ('answer', models.CharField(blank=True, choices=[('right', 'Right'), ('wrong', 'Wrong'), ('unsure', 'Unsure')], max_length=10)),
                ('photo', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotation.photo')),
                ('sample', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tags', to='annotation.sample')),
                ('tag', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='annotation.tag')),
            ],
        ),
        migrations.RunPython(keep_tags_where_it_is_off, migrations.RunPython.noop),
    ]
