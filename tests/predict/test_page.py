"""The review page in a real browser, from a file."""

import os
import shutil
import time
from pathlib import Path

import pytest

from episodes.reading.tables import read_table
from tests.helpers import pattern_images, save_image
from tpn.predict import review
from tpn.predict.label import label_images

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys


@pytest.fixture
def browser(tmp_path):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("no chromedriver")
    options = webdriver.ChromeOptions()
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    as_root = ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
    for argument in ["--headless", "--window-size=1200,900", *offline, *as_root]:
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path / "downloads")})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def test_labels_are_corrected_kept_saved_and_used(run, truth, browser, monkeypatch):
    def texts(selector):
        return browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def press(*keys):
        webdriver.ActionChains(browser).send_keys(*keys).perform()

    monkeypatch.setattr(review, "MOST_INSIDE", 10)
    first = label_images("known", "pool", "out #1.csv", encoder=run)
    browser.get(Path("out #1.html").resolve().as_uri())
    assert [str(Path("pool", name).resolve()) for name in texts(".file")] == first.suggested
    assert texts("nav button span")[-4:] == first.classes and not texts("b")
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth)") == [28] * 20

    files, guesses = first.suggested, texts(".label")
    press(Keys.ENTER, "3", "l", "@new, </script>", Keys.ENTER, "1", "u", Keys.ARROW_RIGHT)
    browser.find_elements("css selector", ".second")[7].click()
    runner_up = next(row.runner_up for row in first.rows if row.path == files[7])
    expected = {files[0]: guesses[0], files[1]: "<b>x", files[2]: "@new, </script>", files[7]: runner_up}
    browser.refresh()
    assert texts(".done .label") == list(expected.values())

    press("]", "]", "]")
    assert texts("h2") == first.classes[:1]
    shown = [int(text.rstrip("%")) for text in texts(".card:not(.done) .certainty")]
    assert shown == sorted(shown) and len(browser.find_elements("css selector", "#examples img")) == 2

    browser.find_element("id", "save").click()
    table, deadline = Path("downloads", texts("#notice")[0].split()[0]), time.monotonic() + 30
    while not table.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert {row.file: row.label for row in read_table(table).rows} == expected
    assert "\"'@new" in table.read_text("utf-8")
    second = label_images(["known", table], "pool", "out #1.csv", encoder=run)
    assert {row.path: row.label for row in second.rows if row.status == "labelled"} == expected

    # The browser's labels give way to an edit of the saved table, and do not pass to a new image of an old name.
    table.write_text(table.read_text("utf-8").replace("new, </script>", "newer"), "utf-8")
    save_image(Path(files[0]), pattern_images(1)[0][0])
    label_images(["known", table], "pool", "out #1.csv", encoder=run)
    browser.refresh()
    next(view for view in browser.find_elements("css selector", "nav button") if "Your labels" in view.text).click()
    assert texts(".label") == ["<b>x", "@newer", runner_up]
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
