from tests.factories import give, make_photo, tags_of


def names(rows):
    return [row["name"] for row in rows]


def test_a_new_tag_is_listed_though_it_is_on_no_photo(api):
    tag = api("POST", "tags/", {"name": "Pets|Rex"}, status=201)
    assert api("POST", "tags/", {"name": "rex"})["id"] == tag["id"]
    assert [(row["path"], row["photo_count"]) for row in api.walk("tags/")] == [(["Pets", "Rex"], 0)]


def test_a_change_sets_only_what_it_names(api, owner):
    [tag] = give(owner, [make_photo(owner)], "Pets|dog")
    api("PATCH", f"tags/{tag.pk}/", {"synonyms": ["hound"], "never_export": True})
    changed = api("PATCH", f"tags/{tag.pk}/", {"name": "Dog"})
    assert (changed["path"], changed["synonyms"], changed["never_export"]) == (
        ["Pets", "Dog"],
        ["hound"],
        True,
    )
    assert api("PATCH", f"tags/{tag.pk}/", {"parent": None})["path"] == ["Dog"]


def test_a_tag_is_found_by_synonym_or_by_its_start(api, owner):
    dog, _ = give(owner, [make_photo(owner)], "dog", "door")
    make_photo(owner, tags=["door", "cat"])
    api("PATCH", f"tags/{dog.pk}/", {"synonyms": ["hound"]})
    assert api.get("tags/named/", name="Hound")["id"] == dog.pk
    api.get("tags/named/", 404, name="wolf")
    assert names(api.walk("tags/", q="do")) == ["dog", "door"]
    assert names(api.get("tags/ranked/", q="do")["tags"]) == ["door", "dog"]
    assert names(api.get("tags/ranked/", top=1)["tags"]) == ["door"]


def test_a_proposed_merge_is_carried_out(api, owner):
    give(owner, [make_photo(owner), make_photo(owner)], "beach")
    photo = make_photo(owner, tags=["beaches"])
    [proposal] = api.get("tags/duplicates/")["merges"]
    merged = api("POST", f"tags/{proposal['tag']['id']}/merge/", {"into": proposal["into"]})
    assert (merged["photo_count"], merged["synonyms"], tags_of(photo)) == (3, ["beaches"], ["beach"])


def test_a_deleted_tag_leaves_its_photos(api, owner):
    photo = make_photo(owner)
    dog, _ = give(owner, [photo], "dog", "cat")
    api("DELETE", f"tags/{dog.pk}/", status=204)
    assert tags_of(photo) == ["cat"]


def test_related_tags_come_closest_first(api, ours):
    closest = api.get(f"tags/{ours.tag}/related/")["tags"][0]
    assert (closest["id"], closest["together"]) == (ours.other_tag, 2)
