import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Photo",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("name", models.TextField()),
                ("upload", models.FileField(blank=True, max_length=200, upload_to="")),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("trashed_at", models.DateTimeField(null=True)),
                ("title", models.TextField(blank=True)),
                ("caption", models.TextField(blank=True)),
                ("rating", models.SmallIntegerField(null=True)),
                ("camera", models.TextField(blank=True)),
                ("lens", models.TextField(blank=True)),
                ("taken_at", models.DateTimeField(null=True)),
                ("dated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("width", models.PositiveIntegerField(default=0)),
                ("height", models.PositiveIntegerField(default=0)),
                ("tag_count", models.PositiveIntegerField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("ready", "Ready"), ("failed", "Failed")],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("thumbnail", models.FileField(blank=True, max_length=200, upload_to="")),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("urgency", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Codebook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("words", models.BinaryField()),
                ("photo_count", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("is_default", models.BooleanField(default=False)),
                ("shares_originals", models.BooleanField(default=False)),
                ("uses_starter_words", models.BooleanField(default=True)),
                ("closed_vocabulary", models.BooleanField(default=False)),
                ("method", models.CharField(default="learned", max_length=30)),
                ("strategy", models.CharField(blank=True, max_length=30)),
                ("group_size", models.PositiveIntegerField(default=400)),
                ("neighbours", models.PositiveIntegerField(default=50)),
                ("weighting", models.CharField(default="linear", max_length=20)),
                ("top_count", models.PositiveSmallIntegerField(default=5)),
                ("adaptive_weight", models.FloatField(blank=True, null=True)),
                ("eagerness", models.SmallIntegerField(default=0)),
                ("held_model_id", models.BigIntegerField(blank=True, null=True)),
                ("automatic_precision", models.FloatField(blank=True, null=True)),
                ("revision", models.BigIntegerField(default=0)),
                ("vocabulary_revision", models.BigIntegerField(default=0)),
                ("labels_revision", models.BigIntegerField(default=0)),
                ("scored_revision", models.BigIntegerField(default=0)),
                ("scored_with", models.CharField(blank=True, max_length=64)),
                ("purge_revision", models.BigIntegerField(default=0)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[("search", "search ranks"), ("clicks", "clicks")], max_length=10
                    ),
                ),
                ("relevance", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="EvidenceLog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[("search", "search ranks"), ("clicks", "clicks")], max_length=10
                    ),
                ),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=32)),
                ("imported_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="FittedModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("method", models.CharField(max_length=30)),
                ("image_model", models.CharField(max_length=60)),
                ("arrays", models.FileField(max_length=200, upload_to="")),
                ("labels_revision", models.BigIntegerField()),
                ("photo_count", models.PositiveIntegerField()),
                ("seconds", models.FloatField()),
                ("summary", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Folder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                ("label", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="IndexedFolder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                ("scanned_at", models.DateTimeField(null=True)),
                ("rescan_at", models.DateTimeField()),
                ("summary", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "role",
                    models.IntegerField(choices=[(1, "viewer"), (2, "tagger"), (3, "owner")], default=3),
                ),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("function", models.CharField(max_length=100)),
                ("title", models.CharField(max_length=100)),
                ("queue", models.CharField(max_length=20)),
                ("arguments", models.JSONField(default=dict)),
                ("key", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("stage", models.TextField(blank=True)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("result", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                ("error_status", models.PositiveSmallIntegerField(default=400)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("woken_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("holder", models.CharField(blank=True, max_length=64)),
                ("alive_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.IntegerField(choices=[(1, "viewer"), (2, "tagger"), (3, "owner")])),
            ],
        ),
        migrations.CreateModel(
            name="Offer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("method", models.CharField(max_length=30)),
                ("rank", models.PositiveSmallIntegerField()),
                ("confidence", models.FloatField()),
                ("selected", models.BooleanField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[("shown", "Shown"), ("accepted", "Accepted"), ("rejected", "Rejected")],
                        default="shown",
                        max_length=10,
                    ),
                ),
                ("shown_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="OutsideTagSets",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=64)),
                ("count", models.PositiveIntegerField()),
                ("sets", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="PhotoFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                (
                    "state",
                    models.SmallIntegerField(
                        choices=[(0, "Present"), (1, "Missing"), (2, "Replaced")], default=0
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("stamp", models.TextField()),
                ("taken_at", models.DateTimeField(db_index=True, null=True)),
                ("own_keywords", models.JSONField(default=list)),
                ("sidecar_keywords", models.JSONField(null=True)),
                ("sidecar_error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Rejection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("selection", "Selection"),
                            ("recommendation", "Recommendation"),
                            ("annotation", "Annotation"),
                            ("usage", "Real use"),
                        ],
                        max_length=20,
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("summary", models.TextField(blank=True)),
                ("findings", models.JSONField(null=True)),
                ("seconds", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Scope",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("tag_ids", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="SharedKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counter", models.CharField(db_index=True, max_length=64)),
                ("made_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="StoredSuggestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("confidence", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="SvmTraining",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("method", models.CharField(max_length=30)),
                ("plan", models.BinaryField()),
                ("labels_revision", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Synonym",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("key", models.TextField(db_index=True)),
                ("is_starter", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("key", models.TextField()),
                ("path", models.JSONField(default=list)),
                ("description", models.CharField(blank=True, max_length=300)),
                ("is_starter", models.BooleanField(default=False)),
                ("listed", models.BooleanField(default=False)),
                ("never_suggest", models.BooleanField(default=False)),
                ("never_export", models.BooleanField(default=False)),
                ("is_noise", models.BooleanField(null=True)),
                ("pinned_threshold", models.FloatField(null=True)),
                ("photo_count", models.PositiveIntegerField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Tagging",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "how",
                    models.CharField(
                        choices=[
                            ("typed", "Typed"),
                            ("accepted", "Accepted"),
                            ("imported", "Imported"),
                            ("file", "Read from the file"),
                            ("machine", "Applied automatically"),
                        ],
                        max_length=10,
                    ),
                ),
                ("whole_photo", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="TagPair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("photo_count", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="TagSimilarity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("similarity", models.FloatField()),
                ("together", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="TrainedTag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tag_id", models.BigIntegerField()),
                ("tables", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("queues", models.JSONField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined"),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("role", models.IntegerField(choices=[(1, "viewer"), (2, "tagger"), (3, "owner")])),
                ("summary", models.TextField()),
                ("journal", models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "undone_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("read_only", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "photo",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="annotation.photo",
                    ),
                ),
                ("holder", models.CharField(max_length=64)),
                ("alive_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Features",
            fields=[
                (
                    "photo",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="features",
                        serialize=False,
                        to="annotation.photo",
                    ),
                ),
                ("model", models.CharField(db_index=True, max_length=60)),
                ("embedding", models.BinaryField()),
                ("cedd", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="VisualWords",
            fields=[
                (
                    "photo",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="visual_words",
                        serialize=False,
                        to="annotation.photo",
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("counts", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="photo",
            name="added_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="SidecarSettings",
            fields=[
                (
                    "collection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="annotation.collection",
                    ),
                ),
                (
                    "naming",
                    models.CharField(
                        choices=[
                            ("usual", "a.xmp for RAW files, a.jpg.xmp for others"),
                            ("long", "a.cr2.xmp, as digiKam, darktable and Immich do"),
                            ("short", "a.xmp, as Lightroom and Capture One do"),
                        ],
                        default="usual",
                        max_length=10,
                    ),
                ),
                ("machine_tags", models.BooleanField(default=False)),
                ("after_each_change", models.BooleanField(default=False)),
                ("written_revision", models.BigIntegerField(default=-1)),
                ("retry_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="photo",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="photos", to="annotation.collection"
            ),
        ),
        migrations.AddConstraint(
            model_name="collection",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)), fields=("is_default",), name="one_default"
            ),
        ),
        migrations.AddField(
            model_name="codebook",
            name="collection",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="codebook",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="action",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="actions",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="evidence",
            name="photo",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="evidence", to="annotation.photo"
            ),
        ),
        migrations.AddField(
            model_name="evidencelog",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="evidence_logs",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="evidence",
            name="log",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="evidence",
                to="annotation.evidencelog",
            ),
        ),
        migrations.AddField(
            model_name="fittedmodel",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="fitted_models",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="photo",
            name="folder",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="photos",
                to="annotation.folder",
            ),
        ),
        migrations.AddField(
            model_name="folder",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="folders",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="indexedfolder",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="indexed_folders",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="collection",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="invitations",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="collection",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="members",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memberships",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="offer",
            name="photo",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="offers",
                to="annotation.photo",
            ),
        ),
        migrations.AddField(
            model_name="outsidetagsets",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="outside_tag_sets",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="photofile",
            name="collection",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="files",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="photofile",
            name="photo",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="files", to="annotation.photo"
            ),
        ),
        migrations.AddField(
            model_name="rejection",
            name="photo",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rejections",
                to="annotation.photo",
            ),
        ),
        migrations.AddField(
            model_name="rejection",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="reports",
                to="annotation.collection",
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="job",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="annotation.job"
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="scope",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="scopes", to="annotation.collection"
            ),
        ),
        migrations.AddField(
            model_name="photo",
            name="scope",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="photos",
                to="annotation.scope",
            ),
        ),
        migrations.AddField(
            model_name="storedsuggestion",
            name="photo",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stored_suggestions",
                to="annotation.photo",
            ),
        ),
        migrations.AddField(
            model_name="svmtraining",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="svm_trainings",
                to="annotation.collection",
            ),
        ),
        migrations.CreateModel(
            name="TagVector",
            fields=[
                (
                    "tag",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="vector",
                        serialize=False,
                        to="annotation.tag",
                    ),
                ),
                ("made_from", models.CharField(max_length=64)),
                ("vector", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="tag",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="tags", to="annotation.collection"
            ),
        ),
        migrations.AddField(
            model_name="tag",
            name="parent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="children",
                to="annotation.tag",
            ),
        ),
        migrations.AddField(
            model_name="synonym",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="synonyms", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="storedsuggestion",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stored_suggestions",
                to="annotation.tag",
            ),
        ),
        migrations.AddField(
            model_name="rejection",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="rejections", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="offer",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="offers", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="evidence",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="evidence", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="tagging",
            name="photo",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="taggings",
                to="annotation.photo",
            ),
        ),
        migrations.AddField(
            model_name="tagging",
            name="tag",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="taggings",
                to="annotation.tag",
            ),
        ),
        migrations.AddField(
            model_name="tagging",
            name="user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="taggings",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="tagpair",
            name="first",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.tag",
            ),
        ),
        migrations.AddField(
            model_name="tagpair",
            name="second",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="tagsimilarity",
            name="other",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="tagsimilarity",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="similarities", to="annotation.tag"
            ),
        ),
        migrations.AddField(
            model_name="trainedtag",
            name="training",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="trained_tags",
                to="annotation.svmtraining",
            ),
        ),
        migrations.AddField(
            model_name="visualwords",
            name="codebook",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="descriptions",
                to="annotation.codebook",
            ),
        ),
        migrations.AddConstraint(
            model_name="evidencelog",
            constraint=models.UniqueConstraint(
                fields=("collection", "source", "digest"), name="one_log_a_content"
            ),
        ),
        migrations.AddConstraint(
            model_name="folder",
            constraint=models.UniqueConstraint(fields=("collection", "path"), name="one_folder_a_path"),
        ),
        migrations.AddConstraint(
            model_name="indexedfolder",
            constraint=models.UniqueConstraint(fields=("collection", "path"), name="one_index_a_folder"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["key", "state"], name="annotation__key_e0c509_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "due_at"], name="annotation__state_9f1e60_idx"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "running")), fields=("key",), name="one_runs_at_a_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("collection", "user"), name="one_role_a_member"),
        ),
        migrations.AddConstraint(
            model_name="outsidetagsets",
            constraint=models.UniqueConstraint(fields=("collection", "digest"), name="one_import_a_content"),
        ),
        migrations.AddIndex(
            model_name="photofile",
            index=models.Index(fields=["collection", "path"], name="annotation__collect_f5337a_idx"),
        ),
        migrations.AddConstraint(
            model_name="photofile",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__lt", 2)), fields=("collection", "path"), name="one_file_a_path"
            ),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.UniqueConstraint(fields=("collection", "digest"), name="one_scope_a_set"),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(
                fields=["collection", "-dated_at", "id"], name="annotation__collect_1b2830_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(fields=["collection", "revision"], name="annotation__collect_34370f_idx"),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(
                fields=["collection", "status", "trashed_at", "tag_count"],
                name="annotation__collect_4a2d88_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["-urgency", "id"], name="photos_to_analyse"
            ),
        ),
        migrations.AddConstraint(
            model_name="photo",
            constraint=models.UniqueConstraint(fields=("collection", "digest"), name="one_photo_a_content"),
        ),
        migrations.AddConstraint(
            model_name="svmtraining",
            constraint=models.UniqueConstraint(fields=("collection", "method"), name="one_training_a_method"),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(fields=["collection", "key"], name="annotation__collect_22e0ee_idx"),
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(fields=["collection", "-photo_count"], name="annotation__collect_f1694e_idx"),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(fields=("parent", "key"), name="one_name_under_a_parent"),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(
                condition=models.Q(("parent", None)), fields=("collection", "key"), name="one_root_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="synonym",
            constraint=models.UniqueConstraint(fields=("tag", "key"), name="one_synonym_a_name"),
        ),
        migrations.AddConstraint(
            model_name="rejection",
            constraint=models.UniqueConstraint(fields=("photo", "tag"), name="one_rejection_a_tag"),
        ),
        migrations.AddConstraint(
            model_name="offer",
            constraint=models.UniqueConstraint(fields=("photo", "tag"), name="one_offer_a_tag"),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(fields=["log", "photo"], name="annotation__log_id_a38b46_idx"),
        ),
        migrations.AddIndex(
            model_name="tagging",
            index=models.Index(fields=["tag", "photo"], name="annotation__tag_id_a14a87_idx"),
        ),
        migrations.AddConstraint(
            model_name="tagging",
            constraint=models.UniqueConstraint(
                fields=("photo", "tag", "how", "user"), name="one_tagging_a_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="tagging",
            constraint=models.UniqueConstraint(
                condition=models.Q(("user", None)), fields=("photo", "tag", "how"), name="one_unsigned"
            ),
        ),
        migrations.AddConstraint(
            model_name="tagpair",
            constraint=models.UniqueConstraint(fields=("first", "second"), name="one_row_a_pair"),
        ),
        migrations.AddConstraint(
            model_name="trainedtag",
            constraint=models.UniqueConstraint(fields=("training", "tag_id"), name="one_result_a_tag"),
        ),
    ]
