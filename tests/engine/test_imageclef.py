from annotation.engine import imageclef


def test_there_are_107_seen_and_100_other_novel_tags():
    assert (len(imageclef.SEEN), len(imageclef.NOVEL), len(set(imageclef.TAGS))) == (107, 100, 207)
