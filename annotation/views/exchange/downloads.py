from collections.abc import Iterable
from itertools import chain

from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from annotation.services.access import Actor
from annotation.services.errors import NotFound
from annotation.services.exporting import copies, exports
from annotation.services.importing import vocabulary_lists
from annotation.views.base import in_collection

BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel does not read a CSV as UTF-8.


@require_GET
@in_collection
def download(request: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    machine_tags = "machine_tags" in request.GET
    match request.GET.get("format"):
        case "csv":
            lines = chain([BYTE_ORDER_MARK], exports.table(actor, "csv", machine_tags=machine_tags))
            return _attachment(actor, lines, "tags.csv", "text/csv; charset=utf-8")
        case "jsonl":
            records = exports.table(actor, "jsonl", machine_tags=machine_tags)
            return _attachment(actor, records, "tags.jsonl", "application/jsonl; charset=utf-8")
        case "keywords":
            keywords = [vocabulary_lists.keyword_list(actor)]
            return _attachment(actor, keywords, "keywords.txt", "text/plain; charset=utf-8")
        case "copies":
            archive = copies.zipped(actor, machine_tags=machine_tags)
            return _attachment(actor, archive, "copies.zip", "application/zip")
    raise NotFound("There is no such export.")


def _attachment(
    actor: Actor, content: Iterable[str] | Iterable[bytes], ending: str, content_type: str
) -> StreamingHttpResponse:
    name = f"{slugify(actor.collection.name, allow_unicode=True) or 'photos'}-{ending}"
    headers = {"Content-Disposition": content_disposition_header(as_attachment=True, filename=name)}
    return StreamingHttpResponse(content, content_type=content_type, headers=headers)
