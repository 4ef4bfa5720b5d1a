from annotation.models import Photo, Tagging
from annotation.services.tags import photo_tags
from annotation.views.tiles import tile
from tests.factories import give, make_photo

MARKUP = '"><script>'


def test_every_text_on_a_tile_stays_text():
    given, suggested = {1: (MARKUP, True)}, [(2, MARKUP)]
    for state, texts in (({"thumbnail": "a.jpg"}, 5), ({}, 5), ({"status": "failed", "error": MARKUP}, 6)):
        html = tile(Photo(pk=1, name=MARKUP, **state), given, suggested, MARKUP, has_tick=True)
        assert "<script>" not in html
        assert html.count("&quot;&gt;&lt;script&gt;") == texts


def test_a_tile_has_the_tags_of_the_photos_page_in_their_order(owner):
    photos = [make_photo(owner) for _ in range(3)]
    give(owner, photos[:2], "z", "confirmed", how=Tagging.How.MACHINE)
    give(owner, photos[1:2], "confirmed", "a")
    in_full = [[(tag.id, (tag.name, tag.automatic)) for tag in tags] for tags in photo_tags.of(photos)]
    assert [list(tags.items()) for tags in photo_tags.briefly(photos)] == in_full


def test_the_search_form_keeps_its_choices(owner, client):
    client.force_login(owner.user)
    page = client.get(f"/c/{owner.collection.pk}/?show=untagged&rating=3").text
    assert '<option value="untagged" selected>' in page and '<option value="3" selected>3+' in page
