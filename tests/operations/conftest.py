import pytest

from tests.operations.servers import Postgres, Redis


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def broker():
    with Redis() as server:
        yield server
