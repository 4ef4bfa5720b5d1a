import pytest

from annotation.services import snapshots
from tests.factories import make_actor
from tests.running_site import Site


@pytest.fixture(autouse=True)
def _forget_collections():
    # Ids and revisions repeat from test to test, which they never do in a real database.
    snapshots.forget_all()


@pytest.fixture
def storage(settings, tmp_path_factory):
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("files")


@pytest.fixture
def owner(db, storage):
    """An administrator within a collection of their own. It has no starter words, which keeps it quick."""
    return make_actor("owner", is_superuser=True)


@pytest.fixture
def site(tmp_path):
    """An empty home for real processes. Nothing runs until `site.run` or `site.start`."""
    with Site(tmp_path / "site") as site:
        yield site
