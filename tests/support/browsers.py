"""Headless Chromium and Firefox, and the few things that the report's tests do in them."""

import os
import shutil
import time

import pytest

_PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
BROWSERS = list(_PROGRAMS)
_PATIENCE = 60


def launch(name):
    """Skips the test if a program is missing. Nothing is downloaded, and no host name resolves."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
    names, driver_name = _PROGRAMS[name]
    program, driver = next(filter(None, map(shutil.which, names)), None), shutil.which(driver_name)
    if not (program and driver):
        pytest.skip(f"{names[0]} and {driver_name} must be on PATH")
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = program
        options.add_argument("-headless")
        options.set_preference("network.dns.disabled", True)
        browser = webdriver.Firefox(options, webdriver.FirefoxService(driver))
    else:
        options = webdriver.ChromeOptions()
        options.binary_location = program
        options.add_argument("--headless")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium does not start as root without it
        browser = webdriver.Chrome(options, webdriver.ChromeService(driver))
    browser.set_window_size(1280, 900)
    return browser


class Page:
    """Each method waits for what it needs, since the report unpacks events in the background."""

    def __init__(self, browser):
        self.browser = browser

    def script(self, code, *arguments):
        return self.browser.execute_script(code, *arguments)

    def texts(self, selector):
        code = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent.trim())"
        return self.script(code, selector)

    def wait(self, read, test=bool):
        deadline = time.monotonic() + _PATIENCE
        while not test(value := read()) and time.monotonic() < deadline:
            time.sleep(0.03)
        return value

    def shows(self, selector, *texts):
        """The elements have exactly these texts."""
        found = self.wait(lambda: self.texts(selector), lambda found: found == list(texts))
        assert found == list(texts), f"{selector} shows {found}"

    def mentions(self, selector, text):
        found = self.wait(lambda: "\n".join(self.texts(selector)), lambda found: text in found)
        assert text in found, f"{selector} shows {found!r}"

    def find(self, selector, text=""):
        code = """return [...document.querySelectorAll(arguments[0])]
            .find((e) => e.textContent.includes(arguments[1]))"""
        element = self.wait(lambda: self.script(code, selector, text))
        assert element, f"no {selector} with {text!r} among {self.texts(selector)}"
        return element

    def click(self, selector, text=""):
        from selenium.common import StaleElementReferenceException

        try:
            self._click(self.find(selector, text))
        except StaleElementReferenceException:  # a list draws its rows again when its size is first known
            self._click(self.find(selector, text))

    def _click(self, element):
        """With the pointer, since Firefox's driver cannot scroll to an SVG element."""
        from selenium.webdriver import ActionChains

        self.script("arguments[0].scrollIntoView({block: 'nearest', inline: 'nearest'})", element)
        ActionChains(self.browser, duration=0).click(element).perform()

    def open_tab(self, name):
        self.click("#tabs button", name)

    def press(self, *keys):
        """Keys by Selenium's names, such as ENTER; anything else is typed."""
        from selenium.webdriver import ActionChains, Keys

        for key in keys:
            ActionChains(self.browser).send_keys(getattr(Keys, key, key)).perform()

    def search(self, query):
        self.script("const box = document.getElementById('search'); box.focus(); box.select()")
        self.press(query or "BACKSPACE")

    def focus(self, selector, text=""):
        self.script("arguments[0].focus()", self.find(selector, text))

    def has_focus(self, label):
        code = "const e = document.activeElement; return (e.ariaLabel ?? e.textContent).trim()"
        found = self.wait(lambda: self.script(code), lambda found: found == label)
        assert found == label, f"the focus is on {found[:200]!r}"

    def boxes(self, selector):
        code = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getBoundingClientRect())"
        return self.script(code + ".map((box) => box.toJSON())", selector)

    @property
    def address(self):
        return self.script("return location.hash")
