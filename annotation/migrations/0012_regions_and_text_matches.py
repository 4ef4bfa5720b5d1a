import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotation', '0011_automatic_samples'),
    ]

    operations = [
        migrations.CreateModel(
            name='Regions',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('vectors', models.BinaryField()),
                ('photo', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='regions', to='annotation.photo')),
            ],
        ),
        migrations.AddField(
            model_name='collection',
            name='lacks_regions',
            field=models.BooleanField(default=True),  # for the collections that are there
        ),
        migrations.AlterField(
            model_name='collection',
            name='lacks_regions',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='collection',
            name='starter_edition',
            field=models.PositiveSmallIntegerField(default=1),  # for the collections that are there
        ),
        migrations.AlterField(
            model_name='collection',
            name='starter_edition',
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='tagvector',
            name='revision',
            field=models.BigIntegerField(default=0),
        ),
        migrations.CreateModel(
            name='TextMatches',
            fields=[
                ('regions', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='annotation.regions')),
                ('made_with', models.CharField(max_length=64)),
                ('revision', models.BigIntegerField()),
                ('starter', models.BinaryField(null=True)),
                ('own', models.BinaryField()),
            ],
        ),
    ]
