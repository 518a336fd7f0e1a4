"""What browser tests look for in the page, by role and name as a user would."""

from playwright.sync_api import expect

from tests.support.waiting import wait_until


def row(page, key):
    return page.locator(f'main [data-key="{key}"]')


def expect_state(page, key, state):
    expect(row(page, key)).to_have_attribute("data-state", state)


def expect_run_state(page, state):
    expect(page.locator(".run-state")).to_have_text(state)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def detail(page):
    return page.get_by_role("complementary", name="Detail")


def select(page, key):
    row(page, key).click()
    expect(detail(page).get_by_role("heading", level=2)).to_have_text(key.rstrip("/"))


def tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def confirm(page, verb, command):
    """The dialog must show the command before it is sent."""
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("form > .command")).to_have_text(command)
    press(dialog, verb)
    return result(page, command)


def result(page, command, verdict="Done"):
    shown = page.locator(".toast .result").filter(has=page.get_by_text(command, exact=True))
    expect(shown.locator(".badge")).to_have_text(verdict)
    return shown


def expect_equal_to_status(page, weir):
    """The tree also has tasks that have succeeded and left the pool."""

    def are_equal():
        status = weir.json("status", "flow")
        rows = page.locator(".row[data-state]:not([data-state=succeeded])").evaluate_all(
            "rows => rows.map(r => [r.dataset.key, r.dataset.state, r.innerText.includes('held')])"
        )
        tasks = [[task["id"], task["state"], task["held"]] for task in status["tasks"]]
        state = page.locator(".run-state").inner_text()
        return tasks and (sorted(rows), state) == (sorted(tasks), status["state"])

    wait_until(are_equal, "the page to equal `weir status`")
