import os
from pathlib import Path

from annotation.formats.folders import walk


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


def found_in(root):
    errors = []
    found = [
        Path(photo.path).relative_to(root).as_posix() for photo in walk(root, lambda *e: errors.append(e))
    ]
    return found, errors


def test_only_photos_are_found(tmp_path):
    make(tmp_path, "a.JPG", "sub/b.Cr3", "folder.jpg/c.heic", "._a.jpg", "a.mov", "a.xmp", "notes.txt", "jpg")
    make(tmp_path, "@eaDir/a.jpg", ".thumbnails/a.png", "$RECYCLE.BIN/a.jpg", "My Previews.lrdata/a.dng")
    assert found_in(tmp_path) == (["a.JPG", "folder.jpg/c.heic", "sub/b.Cr3"], [])


def test_each_photo_comes_with_its_sidecar(tmp_path):
    make(tmp_path, "a.jpg", "a.jpg.xmp", "a.nef", "a.XMP", "b.jpg")
    jpeg, raw, alone = walk(tmp_path)
    assert (Path(jpeg.sidecar).name, Path(raw.sidecar).name, alone.sidecar) == ("a.jpg.xmp", "a.XMP", None)
    assert (jpeg.size, jpeg.sidecar_size) == (5, 9)
    assert jpeg.sidecar_mtime_ns == (tmp_path / "a.jpg.xmp").stat().st_mtime_ns


def test_links_are_followed_once_and_never_upwards(tmp_path):
    make(tmp_path, "root/real/a.jpg", "elsewhere/b.jpg", "neighbour.jpg")
    root = tmp_path / "root"
    links = {"alias": "real", "real/loop": "..", "up": "..", "more": "../elsewhere", "self.jpg": "self.jpg"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert found_in(root) == (["real/a.jpg", "more/b.jpg"], [])


def test_a_missing_folder_is_reported(tmp_path):
    found, [(path, message)] = found_in(tmp_path / "unmounted")
    assert (found, path) == ([], str(tmp_path / "unmounted"))
    assert "cannot be read" in message


def test_a_pipe_named_like_a_photo_is_passed_over(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    assert found_in(tmp_path) == ([], [])
