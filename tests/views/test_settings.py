from django.urls import reverse

from annotation.models import Role
from tests.factories import make_actor


def test_an_owner_who_is_no_administrator_sets_the_method_and_how_many_tags(client, owner, no_model):
    client.force_login(make_actor("other", owner.collection, Role.OWNER).user)
    form = client.get(reverse("settings", args=[owner.collection.pk])).context["method"]
    values = {field.name: "" if field.value() is None else field.value() for field in form}
    changes = {"do": "method", "method": "sco", "eagerness": 1}
    client.post(reverse("save-settings", args=[owner.collection.pk]), values | changes)
    owner.collection.refresh_from_db()
    assert (owner.collection.method, owner.collection.eagerness) == ("sco", 1)
