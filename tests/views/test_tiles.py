from annotation.models import Photo
from annotation.services.tags.photo_tags import PhotoTag
from annotation.views.tiles import tile

MARKUP = '"><script>'


def test_every_text_on_a_tile_stays_text():
    given, suggested = [PhotoTag(1, MARKUP, [MARKUP])], [(2, MARKUP)]
    for state, texts in (({"thumbnail": "a.jpg"}, 5), ({}, 5), ({"status": "failed", "error": MARKUP}, 6)):
        html = tile(Photo(pk=1, name=MARKUP, **state), given, suggested, MARKUP, has_tick=True)
        assert "<script>" not in html
        assert html.count("&quot;&gt;&lt;script&gt;") == texts
