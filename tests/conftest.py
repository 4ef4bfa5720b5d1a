import pytest


@pytest.fixture
def storage(settings, tmp_path_factory):
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("files")


@pytest.fixture
def owner(db, storage):
    """An administrator within a collection of their own. It has no starter words, which keeps it quick."""
    from tests.factories import make_actor

    return make_actor("owner", is_superuser=True)
