"""Makes the README's pictures from a real site, with sample photos that are free of copyright.

uv run --with scikit-image python -m benchmarks.screenshots
"""

import os
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tests.browser.steps import press_and_load, sign_in
from tests.running_site import Site

# scikit-image's samples, each in the public domain or under CC0.
SAMPLES = ("coffee.png", "chelsea.png", "rocket.jpg", "astronaut.png", "hubble_deep_field.jpg", "camera.png")
IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"


def save(page: Page, name: str) -> None:
    page.wait_for_timeout(1500)
    with tempfile.NamedTemporaryFile(suffix=".png") as file:
        page.screenshot(
            path=file.name, style="#toasts, .facts dt:last-of-type, .facts dd:last-of-type { display: none }"
        )
        Image.open(file.name).save(IMAGES / f"{name}.webp", quality=85)


def main() -> None:
    os.environ["DATABASE_URL"] = os.environ["CELERY_BROKER_URL"] = os.environ["TAGSITE_S3_BUCKET"] = ""
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site, sync_playwright() as playwright:
        (pictures := Path(folder, "Pictures")).mkdir()
        for age, name in enumerate(SAMPLES):
            (pictures / name).write_bytes((files("skimage") / "data" / name).read_bytes())
            os.utime(pictures / name, (0, 1.7e9 - age))
        site.make_administrator()
        site.run("add", pictures)
        site.start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = sign_in(browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme="dark"), site)
        page.get_by_alt_text(SAMPLES[0]).click()
        page.locator(".offer").first.wait_for()
        save(page, "photo")
        for _ in SAMPLES[1:]:
            press_and_load(page, "Enter")
        page.keyboard.press("a")
        press_and_load(page, "g")
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1100, "height": 620})
        save(page, "grid")


if __name__ == "__main__":
    main()
