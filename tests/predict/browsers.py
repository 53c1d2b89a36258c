"""Real browsers, and the page as a person uses it."""

import os
import shutil
import time
from contextlib import contextmanager

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys


@contextmanager
def open_browser(name, downloads):
    if not (driver := shutil.which({"chromium": "chromedriver", "firefox": "geckodriver"}[name])):
        pytest.skip(f"no driver for {name}")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
        as_root = ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
        for argument in ["--headless", *offline, *as_root]:
            options.add_argument(argument)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        browser = webdriver.Chrome(options, webdriver.ChromeService(driver))
    else:
        options = webdriver.FirefoxOptions()
        options.add_argument("--headless")
        options.binary_location = shutil.which("firefox") or shutil.which("firefox-esr") or pytest.skip("no Firefox")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        browser = webdriver.Firefox(options, webdriver.FirefoxService(driver))
    with browser:
        browser.set_window_size(1280, 900)
        yield Page(browser, downloads)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return result


class Page:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def open(self, address):
        self.browser.get("about:blank")
        self.browser.get(address)
        until(lambda: self.text("h2"))

    def reload(self):
        self.browser.refresh()
        until(lambda: self.text("h2"))

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
        return self.browser.execute_script(script, selector)

    def value(self, expression):
        """Firefox shows the page's own variables only to its own `eval`."""
        return self.browser.execute_script("return window.eval(arguments[0])", expression)

    def text(self, selector):
        return "".join(self.texts(selector))

    def find(self, selector, place=0):
        return self.browser.find_elements("css selector", selector)[place]

    def act(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def press(self, *keys, holding=None):
        chain = (
            self.act().key_down(holding).send_keys(*keys).key_up(holding) if holding else self.act().send_keys(*keys)
        )
        chain.perform()
        self.settle()

    def click(self, selector, place=0, holding=None):
        if holding:
            self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", self.find(selector, place))
            self.act().key_down(holding).click(self.find(selector, place)).key_up(holding).perform()
        else:
            self.find(selector, place).click()
        self.settle()

    def settle(self):
        until(lambda: not self.texts("body.busy"))

    def go_to(self, view):
        self.click("nav button", self.texts("nav button span").index(view))
        assert self.text("h2") == view

    def count(self, view):
        return int(self.texts("nav button small")[self.texts("nav button span").index(view)].replace(",", ""))

    def save(self):
        """Download the table, and return it under a name that a later one does not take."""
        self.click("#save")
        table = until(lambda: [path for path in self.downloads.glob("corr*.csv") if path.stat().st_size])[0]
        return table.rename(table.with_name(f"{time.monotonic_ns()}.csv"))
