from axe_playwright_python.sync_playwright import Axe

from tests.running_site import PASSWORD


def sign_in(page, site, username="admin", password=PASSWORD):
    page.goto(f"{site.url}/login/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()
    return page


def make_account(page, link, username):
    page.goto(link)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    with page.expect_navigation():
        page.get_by_role("button", name="Make the account").click()
    return page


def press_and_load(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def assert_accessible(page):
    findings = Axe().run(page).response["violations"]
    serious = [
        (found["id"], found["nodes"][0]["html"])
        for found in findings
        if found["impact"] in ("serious", "critical")
    ]
    assert not serious, page.url
