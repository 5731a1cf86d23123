"""Real Chromium, and the few things that the tests do with it."""

import os
import shutil
from urllib.parse import parse_qsl, urlencode

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage"]

# Waits a turn first, so that a change of the URL has reached the page.
SETTLED = """setTimeout(() => arguments[0](!!document.querySelector('main') &&
    !document.querySelector('.loading, [aria-busy]')), 20)"""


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

    def errors(self):
        """Since the last call: exceptions and breaches of the content policy. A refused call is
        logged too, but is the page's to show."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]
