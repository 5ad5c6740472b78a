"""Use the application in a real browser, as a person does. Selenium can drive Firefox too."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from pysnid.lab.benchmarks.report import QUIET_FLAGS

PATIENCE = 90
LAPTOP = {"width": 1366, "height": 640}


def _program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"needs {names[0]} on PATH")


@contextmanager
def open_driver(name, downloads):
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox", "firefox-esr")
        options.add_argument("-headless")
        options.set_preference("media.autoplay.default", 0)
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        start, service = webdriver.Firefox, webdriver.FirefoxService(_program("geckodriver"))
    else:
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium")
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in ("--headless", *QUIET_FLAGS, *["--no-sandbox"] * is_root):
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        start, service = webdriver.Chrome, webdriver.ChromeService(_program("chromedriver"))
    options.enable_bidi = True
    with start(options=options, service=service) as driver:
        yield driver


class Page:
    """Whatever looks for something waits until it is there."""

    def __init__(self, driver):
        self.driver = driver

    def resize(self, viewport):
        handle = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=handle, viewport=viewport)

    def wait(self, condition, what=""):
        ignored = [StaleElementReferenceException]
        waiting = WebDriverWait(self.driver, PATIENCE, 0.03, ignored)
        try:
            return waiting.until(lambda _: condition())
        except TimeoutException:
            shown = self.texts("body")[0]
        pytest.fail(f"waited in vain for {what or 'a condition'}; the page says {shown!r}")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector, text="", index=0):
        """Find what is shown, and has the text in it or in its accessible name."""
        script = """return [...document.querySelectorAll(arguments[0])].filter((element) =>
            element.checkVisibility() && `${element.innerText} ${element.ariaLabel}`
                .replace(/[\\u2066-\\u2069]/g, "").includes(arguments[1])).at(arguments[2])"""
        return self.wait(lambda: self.run(script, selector, text, index), f"{selector} {text}")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        isolates = dict.fromkeys(range(0x2066, 0x206A))
        return [text.translate(isolates) for text in self.run(script, selector)]

    def click(self, selector, text="", index=0):
        self.wait(lambda: self.find(selector, text, index).click() or True)
        return self.news()

    def double_click(self, selector, text=""):
        ActionChains(self.driver, 0).double_click(self.find(selector, text)).perform()
        return self.news()

    def press(self, *keys):
        """Each is a key, or a text to type. Returns the news once all is saved."""
        for key in keys:
            ActionChains(self.driver, 0).send_keys(key).perform()
            self.news()
        return self.news()

    def press_to_leave(self, keys):
        """Type what opens another document. No script can run while the browser swaps the two."""
        address = self.driver.current_url
        ActionChains(self.driver, 0).send_keys(keys).perform()
        self.wait(lambda: self.driver.current_url != address, "another page")
        self.find("nav a")

    def news(self):
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        self.wait(lambda: not self.run("return document.body.classList.contains('busy')"))
        return self.texts("#news")[0]

    def choose_files(self, label, *paths):
        selector = f"input[type=file][aria-label^='{label}']"
        found = self.wait(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))
        found[0].send_keys("\n".join(map(str, paths)))

    def box(self, element):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", element)

    def drag(self, start, end):
        """Both are points of the window."""
        actions = ActionChains(self.driver, 20)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*map(round, start)).pointer_down()
        pointer.move_to_location(*map(round, end)).pointer_up()
        actions.perform()
        return self.news()

    def unnamed_controls(self):
        """Ask the browser what a screen reader would call each control that is shown."""
        script = """const scope = document.querySelector("dialog[open]") ?? document;
            return [...scope.querySelectorAll("a, button, input, select, progress")]
                .filter((element) => element.checkVisibility())"""

        def names():
            return {
                each.get_attribute("outerHTML"): each.accessible_name for each in self.run(script)
            }

        return [control for control, name in self.wait(names).items() if not name]
