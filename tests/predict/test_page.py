"""The review page in real browsers, from a file and from the server."""

import errno
import json
from pathlib import Path

import pytest

from episodes.reading.tables import read_table
from tests.helpers import pattern_images, save_image
from tests.predict.browsers import Keys, open_browser, until
from tpn.predict.app import offline
from tpn.predict.label import label_images


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, tmp_path_factory):
    with open_browser(request.param, tmp_path_factory.mktemp("downloads")) as page:
        yield page


@pytest.fixture
def write(run, truth, page):
    def write(*tables):
        done = label_images(["known", *tables], "pool", "out #1.csv", encoder=run)
        page.open(Path("out #1.html").resolve().as_uri())
        return done

    return write


def labels(table):
    return {row.file: row.label for row in read_table(table).rows}


def test_labels_are_corrected_kept_saved_and_used(write, page, monkeypatch):
    monkeypatch.setattr(offline, "MOST_INSIDE", 10)
    first = write()
    files, guesses = first.suggested, page.texts(".label")
    assert page.texts(".file") == [Path(file).name for file in files]
    assert page.texts("nav button span")[-4:] == first.classes and not page.texts("b")
    until(lambda: page.value("[...$('cards').querySelectorAll('img')].every(each => each.naturalWidth == 28)"))

    page.press(Keys.ENTER, "3", "l", "@new, </script>", Keys.ENTER, "1", "u")
    page.click(".second", 7)
    runner_up = next(row.runner_up for row in first.rows if row.path == files[7])
    expected = {files[0]: guesses[0], files[1]: "<b>x", files[2]: "@new, </script>", files[7]: runner_up}
    page.reload()
    page.go_to("Your labels")
    assert sorted(page.texts(".label")) == sorted(expected.values()) and page.text("#saved").endswith("not saved")

    older = page.save()
    assert {file: label for file, label in labels(older).items() if label} == expected
    assert "\"'@new" in older.read_text("utf-8") and not page.text("#saved")
    page.click(".card .file", page.texts(".file").index(Path(files[1]).name))
    page.press("2")
    assert page.text("#saved") == "1 not saved"

    # The newer answer outlives a run on the older table. An edit of that stands, and no answer passes to a namesake.
    older.write_text(older.read_text("utf-8").replace("new, </script>", "newer"), "utf-8")
    save_image(Path(files[0]), pattern_images(1)[0][0])
    assert {row.label for row in write(older).rows if row.status == "labelled"} == {"<b>x", "@newer", runner_up}
    page.go_to("Your labels")
    assert sorted(page.texts(".label")) == sorted(["01", "@newer", runner_up])

    # Another browser knows nothing but the page, and still saves a whole table.
    page.browser.execute_script("localStorage.clear()")
    page.reload()
    assert sorted(filter(None, labels(page.save()).values())) == sorted(["<b>x", "@newer", runner_up])


def test_what_version_0_1_kept_in_the_browser_is_still_there(write, page):
    write()
    hash_, key = page.value("[data.hashes[view.rows[0]], data.key]")
    page.browser.execute_script("localStorage.setItem(...arguments)", key, json.dumps([[hash_, {"label": "old"}]]))
    page.reload()
    assert page.count("old") == 1 and list(labels(page.save()).values()) == ["old"]


def test_each_gesture_makes_the_one_change_that_was_meant(write, page):
    write()
    guesses = page.texts(".label")
    page.act().double_click(page.find(".second", 3)).perform()
    assert len(page.texts(".done")) == 1 and page.texts(".label")[3] != guesses[3]
    page.press("z", holding=Keys.CONTROL)
    page.act().double_click(page.find("#confirm")).perform()
    assert page.texts(".done .label") == [guesses[3]]
    page.press("u")

    for place in 6, 8, 9:
        page.click(".card .file", place, holding=Keys.CONTROL)
    page.find("#typed").send_keys("wolf")
    page.click("#confirm")
    assert [place for place, name in enumerate(page.texts(".label")) if name == "wolf"] == [6, 8, 9]
    assert page.count("wolf") == 3 and sum(map(page.count, page.texts("nav button span")[-5:])) == 30

    page.press("l", "wol", Keys.ENTER)
    assert "Which did you mean" in page.text("#question p")
    page.press(Keys.ENTER)
    until(lambda: page.count("wolf") == 4)
    for end in "north", "south":
        page.press("l", f"a long name that is the same until {end}", Keys.ENTER)
    assert [name[-5:] for name in page.texts(".label")[11:13]] == ["north", "south"]
    assert all(len(name) < 15 for name in page.texts(".label")[11:13])

    page.press(" ")
    until(lambda: len(page.texts("#nearest figure")) == 4)
    until(lambda: page.value("$('original').src.startsWith('file:') && $('original').naturalWidth"))
    page.press(Keys.ESCAPE)


def test_a_class_is_gone_through_renamed_and_merged(write, page, truth):
    write()
    page.go_to("=1+1")
    count = page.count("=1+1")
    page.click(".card .file", 2)
    page.press("2")
    assert page.texts(".certainty")[:3] == ["✓ left", "✓ left", "✓"] and page.count("=1+1") == count - 1
    page.click("#accept")
    assert len(page.texts(".card.done")) == len(page.texts(".card"))
    page.click("#rename")
    page.press("sum", Keys.ENTER)
    until(lambda: page.text("h2") == "sum")
    assert page.count("sum") == count - 1 and "=1+1" not in page.texts("nav button span")
    page.click("#rename")
    page.press("01", Keys.ENTER)
    until(lambda: "Merge" in page.text("#question p"))
    page.press(Keys.ENTER)
    until(lambda: page.text("h2") == "01")
    done = write(page.save())
    assert len(done.classes) == 3 and all(row.label == truth[row.path].replace("=1+1", "01") for row in done.rows)


def test_nothing_covers_the_selected_image_in_a_small_window(write, page):
    write()
    page.browser.set_window_size(500, 620)
    try:
        for key in [Keys.ARROW_DOWN] * 4 + [Keys.ARROW_UP] * 4:
            page.press(key)
            box, top, bottom, wide = page.value(
                "[cardAt(cursor).getBoundingClientRect().toJSON(), $('scroller').getBoundingClientRect().top,"
                "innerHeight, document.body.scrollWidth > innerWidth]"
            )
            assert top <= box["top"] < box["bottom"] <= bottom and not wide
    finally:
        page.browser.set_window_size(1280, 900)


def test_two_tabs_agree_and_a_full_disk_is_said(served, page, monkeypatch):
    job, address = served
    page.open(address)
    first, shown = page.browser.current_window_handle, page.texts(".file")
    page.browser.switch_to.new_window("tab")
    page.open(address)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(errno.ENOSPC, "No space left on device")))
        page.press("l", "new", Keys.ENTER)
        until(lambda: "No space left" in page.text("#trouble"))
        assert page.text("#saved") == "1 not saved" and len(page.texts(".card.unsaved")) == 1
    until(lambda: page.text("#saved") == "All saved" and not page.text("#trouble"))
    assert list(labels(job.file.path).values()) == ["new"]
    page.browser.close()
    page.browser.switch_to.window(first)
    until(lambda: page.texts(".done .label") == ["new"])
    assert page.texts(".file") == shown


def test_the_whole_job_from_nothing(live, page, truth):
    process, address = live()
    page.open(address)
    names = {Path(path).name: f"class {list(truth.values()).index(name)}" for path, name in truth.items()}
    page.press(Keys.ESCAPE)
    for file in page.texts(".file")[:8]:
        page.press("l", names[file], Keys.ENTER)
    page.go_to("Audit")
    assert page.texts(".label") == [names[file] for file in page.texts(".file")]
    page.press("a")
    until(lambda: page.text("#accuracy") == "100% right (100–100)")
    page.click("#onward")
    page.click(".product button", 1)
    until(lambda: "Written" in page.text("output"))
    assert sorted(len(list(folder.iterdir())) for folder in Path("pool-sorted").iterdir()) == [3, 6, 9, 12]
    process.kill()
    until(lambda: "server has gone" in page.text("#trouble"))


@pytest.mark.parametrize("is_live", [False, True])
def test_a_freed_name_and_an_undone_merge_show_the_right_guesses(served, write, page, is_live):
    def rename(old, new, *more):
        page.go_to(old)
        page.click("#rename")
        page.press(new, Keys.ENTER)
        if more:
            until(lambda: "Merge" in page.text("#question p"))
            page.press(*more)
        until(lambda: page.text("h2") == new)
        page.settle()

    page.open(served[1]) if is_live else write()
    first, second = page.count("01"), page.count("=1+1")
    rename("01", "lynx")
    rename("=1+1", "01")
    page.reload() if is_live else write(page.save())
    assert (page.count("lynx"), page.count("01")) == (first, second)
    rename("lynx", "01", Keys.ENTER)
    assert page.text("#accept") == f"Accept the rest ({first + second})"
    page.press("u")
    assert page.text("#accept") == f"Accept the rest ({second})" and page.count("lynx") == first


def test_the_audit_checks_what_was_labelled_in_bulk(served, page):
    page.open(served[1])
    page.go_to("=1+1")
    page.click("#all")
    page.press("2")
    until(lambda: "=1+1" not in page.texts("nav button span"))  # The refit finds the class empty.
    page.go_to("Audit")
    assert len(page.texts(".card")) == 30
    page.press("3")
    page.press("a")
    until(lambda: page.text("#saved") == "All saved" and "right" in page.text("#accuracy"))
    answers = served[0].session.labelling.answers.values()
    assert [answer.replaced for answer in answers if answer.replaced] == ["01"] * 12
