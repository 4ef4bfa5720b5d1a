import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotation', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ReviewQueue',
            fields=[
                ('tag', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='annotation.tag')),
                ('waiting', models.IntegerField(default=0)),
            ],
        ),
        migrations.RemoveIndex(
            model_name='tag',
            name='annotation__collect_f1694e_idx',
        ),
        migrations.AlterField(
            model_name='storedsuggestion',
            name='tag',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='stored_suggestions', to='annotation.tag'),
        ),
        migrations.AddIndex(
            model_name='storedsuggestion',
            index=models.Index(fields=['tag', '-confidence'], name='annotation__tag_id_5e509d_idx'),
        ),
        migrations.AddIndex(
            model_name='tag',
            index=models.Index(fields=['collection', 'revision'], name='annotation__collect_7e5473_idx'),
        ),
        migrations.AddIndex(
            model_name='tag',
            index=models.Index(fields=['collection', '-photo_count', 'key', 'listed', 'is_starter'], name='annotation__collect_f65a1c_idx'),
        ),
        migrations.AddField(
            model_name='reviewqueue',
            name='collection',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotation.collection'),
        ),
        migrations.AddIndex(
            model_name='reviewqueue',
            index=models.Index(fields=['collection', '-waiting', 'tag'], name='annotation__collect_996048_idx'),
        ),
        migrations.RunSQL(
            "INSERT INTO annotation_reviewqueue (tag_id, collection_id, waiting)"
            " SELECT tag_id, collection_id, count(*) FROM annotation_storedsuggestion"
            " JOIN annotation_tag ON annotation_tag.id = tag_id GROUP BY tag_id, collection_id",
            migrations.RunSQL.noop,
        ),
    ]
