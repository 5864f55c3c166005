"""Drives the review page in headless Chromium, with real keys and a real pointer. The tests use it too."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
DRIVER = shutil.which("chromedriver")


def start_chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    # Containers run as root, where Chromium's sandbox does not start, and have little shared memory.
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "mute-audio", "window-size=1360,920"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(DRIVER))


def wait_for(condition: Callable[[], Any], seconds: float = 60) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the page did not get there")
        time.sleep(0.02)
    return value


class ReviewPage:
    def __init__(self, driver: webdriver.Chrome, path: Path) -> None:
        self.driver, self.path = driver, path
        self.load()

    def load(self) -> None:
        self.driver.get(self.path.as_uri())
        self.wait("'ready' in document.body.dataset")
        self.settle()

    def value(self, expression: str) -> Any:
        return self.driver.execute_script(f"return {expression}")

    def wait(self, expression: str) -> None:
        wait_for(lambda: self.value(expression))

    def settle(self) -> None:
        """Wait until all that is in view has been drawn."""
        self.wait("!editor.stage.frame && !editor.stage.spectrogram.loading")

    def text(self, element: str) -> str:
        return self.driver.find_element("id", element).text

    def press(self, keys: str, holding: str | None = None) -> None:
        actions = webdriver.ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(keys).key_up(holding).perform()
        else:
            actions.send_keys(keys).perform()

    def point(self, *times: float) -> None:
        """Click at one time, or drag from one to another."""
        actions = ActionBuilder(self.driver, duration=0)
        box = self.driver.find_element("id", "waveform").rect
        for step, seconds in enumerate(times):
            x = box["x"] + self.value(f"editor.stage.xOf({seconds})")
            actions.pointer_action.move_to_location(round(x), round(box["y"] + box["height"] / 2))
            if not step:
                actions.pointer_action.pointer_down()
        actions.pointer_action.pointer_up()
        actions.perform()

    def download(self, folder: Path) -> Path:
        """`folder` must hold no label file yet."""
        self.driver.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )
        self.press("d")
        return wait_for(lambda: next((path for path in folder.glob("*.txt") if path.stat().st_size), None))
