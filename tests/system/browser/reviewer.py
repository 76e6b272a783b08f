"""A person at a browser. Leaving the block fails the test if a script threw or the CSP refused something."""

from contextlib import suppress

from playwright.sync_api import Error, expect


class Reviewer:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self._faults = []
        page.on("pageerror", lambda error: self._faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and self._faults.append(line.text))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        # Chromium can hang for good when a context is closed in the middle of a navigation.
        with suppress(Error):
            self.page.goto("about:blank")
        assert self._faults == []

    def share_session(self, person):
        """Gives the browser that person's cookies, which is quicker than signing in again."""
        cookies = [{"name": each.name, "value": each.value, "url": self.url} for each in person.http.cookies.jar]
        self.page.context.add_cookies(cookies)

    def open(self, card):
        self.page.goto(f"{self.url}/cards/{card['id']}")
        return self.page

    def wait_for_keys(self):
        """Waits until the card takes keys, which is once it has been on the screen for a moment."""
        expect(self.page.locator("#card > article")).to_be_focused()
        expect(self.page.locator("[data-settling]")).to_have_count(0)

    def press(self, key):
        self.wait_for_keys()
        self.page.keyboard.press(key)

    def click(self, control):
        """Clicks a control of the decision bar, after opening "More" if it is there."""
        expect(self.page.locator(control)).to_be_attached()
        if self.page.locator(f"#more:not([open]) {control}").count():
            self.page.locator("#more > summary").click()
        self.page.locator(control).click()

    def send(self, decision, text, choice=None):
        """Opens that form, writes in its first field and sends it."""
        self.click(f"#{decision} > summary")
        form = self.page.locator(f"#{decision}")
        form.locator("textarea").first.fill(text)
        if choice:
            form.get_by_label(choice).check()
        form.locator("button.primary").click()

    def sees(self, words, where="body"):
        expect(self.page.locator(where)).to_contain_text(words, use_inner_text=True)
