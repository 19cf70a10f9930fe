"""What a reader does on a catalogue's page."""

import contextlib
import threading

from sslspec.view.command import serving


@contextlib.contextmanager
def viewing(folder):
    """The address of `sslspec view` on the folder."""
    with serving(folder) as (server, address):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()


def settle(page):
    page.evaluate("async () => { for (const _ of 'four') await new Promise(requestAnimationFrame) }")


def point(page, x, y):
    box = page.locator("#waterfall canvas").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end))
    page.mouse.up()
    settle(page)


def tip_at(page, x, y):
    page.mouse.move(*point(page, x, y))
    return page.inner_text("#tip").splitlines()


def colour_at(page, x, y):
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data].slice(0, 3)"
    return page.eval_on_selector("#waterfall canvas", read, [x, y])


def column(page, key):
    return page.locator(f"#emitters td.{key}").all_text_contents()


def choose(page, text):
    line = page.locator("#emitters tbody tr", has_text=text).first
    if line.get_attribute("aria-selected") != "true":
        line.click()
    settle(page)


def name_it(page, text, name):
    choose(page, text)
    page.fill("#name", name)
    page.press("#name", "Enter")
    settle(page)


def wait_for_status(page, text):
    page.locator("#status", has_text=text).wait_for()
    settle(page)
