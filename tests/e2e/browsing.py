"""Real Chromium, and the few things that the tests do with it."""

import os
import shutil
from urllib.parse import parse_qsl, urlencode

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage"]

# Waits a turn first, so that a change of the URL has reached the page.
SETTLED = """setTimeout(() => arguments[0](!!document.querySelector('main') &&
    !document.querySelector('.loading, [aria-busy]')), 20)"""


def coverage(variant):
    return 100 * int(variant["totals"]["covered_bytes"]) / int(variant["totals"]["scope_bytes"])


def number(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("% B"))


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        # Chromium's own sandbox does not start as root.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.emulate()

    def emulate(self, width=1300, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def until(self, condition):
        return WebDriverWait(self.driver, 60, 0.05, [StaleElementReferenceException]).until(
            lambda _: condition())

    def settle(self):
        self.until(lambda: self.driver.execute_async_script(SETTLED))

    def open(self, server, view="", **parameters):
        self.driver.get(f"{server.url}#/{view}?{urlencode(parameters)}")
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def place(self):
        """The view and the parameters in the URL."""
        view, _, query = self.driver.current_url.partition("#/")[2].partition("?")
        return view, dict(parse_qsl(query))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(element => element.textContent.trim())", selector)

    def rows(self, table):
        """The rows of the table of that name, as dictionaries by column."""
        header, *rows = self.run(
            "const table = [...document.querySelectorAll('table')]"
            "  .find(table => table.ariaLabel === arguments[0]);"
            "return [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))",
            table)
        return [dict(zip(header, row)) for row in rows]

    def column(self, table, title):
        return [row[title] for row in self.rows(table)]

    def follow(self, text, within="body"):
        self.find(within).find_element(By.LINK_TEXT, text).click()
        self.settle()

    def choose(self, label, value):
        Select(self.find(f'select[data-focus="{label}"]')).select_by_value(value)
        self.settle()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)
        self.settle()

    def search(self, table, text):
        self.find(f"[aria-label='Search {table}']").send_keys(Keys.CONTROL, "a", Keys.NULL,
                                                              Keys.BACKSPACE, text)
        self.settle()

    def sort(self, table, title):
        self.find(f"table[aria-label='{table}']").find_element(
            By.XPATH, f".//th/button[.='{title}']").click()
        self.settle()

    def focus(self):
        element = self.driver.switch_to.active_element
        return element.get_attribute("data-focus") or element.get_attribute("aria-label")

    def in_sight(self, selector):
        """Whether each such element is in the window, and neither clipped nor covered."""
        return self.run("""const all = [...document.querySelectorAll(arguments[0])];
            return all.length > 0 && all.every(element => {
              const {left, right, top, bottom} = element.getClientRects()[0] ?? {};
              return right && [left + 2, Math.min(right, left + 200) - 2].every(x =>
                element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
            })""", selector)

    def intercept(self, method, answer):
        """`answer` is a script that has `options` and `pass()`, and stands in for `fetch`."""
        self.run("""const [real, method] = [window.fetch, arguments[0]];
            window.fetch = (url, options) => {
              const pass = () => real(url, options);
              return url.includes(`/${method}?`) ? """ + answer + """ : pass();
            }""", method)

    def errors(self):
        """Since the last call: exceptions and breaches of the content policy. A refused call is
        logged too, but is the page's to show."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]
