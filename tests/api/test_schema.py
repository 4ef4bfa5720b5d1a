import io
import json

import yaml
from django.core.management import call_command

from annotation.api.inputs import Input
from tests.api.client import Api, check, operations, schema


def subclasses(base):
    return [one for child in base.__subclasses__() for one in (child, *subclasses(child))]


def test_the_schema_is_valid_openapi_and_is_made_without_a_warning():
    printed = io.StringIO()
    call_command("spectacular", validate=True, fail_on_warn=True, format="openapi-json", stdout=printed)
    assert json.loads(printed.getvalue()) == schema()


def test_anyone_gets_the_schema_as_json_or_yaml():
    assert Api().get("schema/") == schema()
    assert yaml.safe_load(Api().send("GET", "schema/?format=yaml").content)["info"] == schema()["info"]


def test_every_call_has_a_summary_and_every_json_body_an_example():
    for name, operation in operations().items():
        assert operation["summary"], name
        if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            assert schema()["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]["examples"], (
                name
            )


def test_the_examples_fit_their_shapes():
    for shape in schema()["components"]["schemas"].values():
        for example in shape.get("examples", ()):
            check(example, shape)


def test_the_examples_of_requests_are_accepted():
    for shape in subclasses(Input):
        if example := vars(shape).get("example"):
            assert shape(data=example, partial=True).is_valid(), shape
