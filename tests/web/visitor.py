"""What a person does at the table, for the browser tests."""

import json

from playwright.sync_api import expect

STORAGE_KEY = "dominoes-table"

# Resolves once the page is past a position and waits for the person, with what it then offers.
SETTLED = """after => {
  const { state, position } = document.getElementById("table").dataset;
  if (!state || state === "waiting" || Number(position) <= after) return null;
  const tiles = [...document.querySelectorAll("#hand button:enabled")];
  return JSON.stringify({
    state,
    position: Number(position),
    tiles: tiles.map((tile) => [tile.dataset.tile, tile.ariaLabel.includes(" or ")]),
    forced: ["draw", "pass"].find((id) => !document.getElementById(id).disabled) ?? null,
  });
}"""


class Visitor:
    def __init__(self, page, lobby):
        self.page = page
        self.lobby = lobby

    @property
    def saved(self):
        return json.loads(self.page.evaluate("key => localStorage[key]", STORAGE_KEY))

    @property
    def match(self):
        """The server's side of this tab's match."""
        return self.lobby.find(self.page.evaluate("history.state.id"))

    def store(self, text):
        self.page.evaluate("([key, text]) => localStorage[key] = text", [STORAGE_KEY, text])
        self.page.evaluate("history.replaceState(null, '')")
        self.page.reload()

    def sit_at(self, match):
        """Resume a match that the test has arranged."""
        return self.go(screen="play", id=self.lobby.add(match)).settle()

    def go(self, **place):
        self.page.evaluate("place => import('/js/screens.js').then(({ go }) => go(place))", place)
        return self

    def new_tab(self):
        page = self.page.context.new_page()
        page.goto(self.page.url)
        return Visitor(page, self.lobby)

    def start(self, family="Classic", players=2, target=100, button="#deal"):
        self.page.get_by_role("radio", name=family, exact=True).check()
        self.page.get_by_role("radio", name=str(players)).check()
        self.page.get_by_label("Target score").fill(str(target))
        self.page.click(button)
        return self.settle()

    def open_record(self, data):
        file = {"name": "match.jsonl", "mimeType": "text/plain", "buffer": data}
        with self.page.expect_file_chooser() as chooser:
            self.page.click("#open")
        chooser.value.set_files(file)

    def settle(self, after=-1):
        return json.loads(self.page.wait_for_function(SETTLED, arg=after).json_value())

    def expect_position(self, number):
        shown = self.page.locator("#table:not([hidden])")  # a hidden table keeps its last position
        expect(shown).to_have_attribute("data-position", str(number))

    def play_until(self, goal, act):
        """Call `act(turn)` whenever the page waits for the person, until its state is `goal`."""
        turn = self.settle()
        while turn["state"] != goal:
            act(turn)
            turn = self.settle(turn["position"])
        return turn

    def tile(self, name):
        return self.page.locator(f'#hand [data-tile="{name}"]')

    def tiles(self, within):
        """The names of the tiles that lie face up in a part of the page, sorted."""
        names = "tiles => tiles.map(tile => tile.dataset.tile ?? tile.ariaLabel)"
        return sorted(self.page.locator(f"{within} .tile").evaluate_all(names))

    def by_mouse(self, turn):
        self.page.mouse.move(0, 0)  # two quick clicks on one spot would be a double click
        if not turn["tiles"]:
            return self.page.click(f"#{turn['forced'] or 'next'}")
        name, both = turn["tiles"][-1]
        self.tile(name).click()
        if both:
            self.page.locator(".end:enabled").last.click()

    def drag(self, name, target):
        self.tile(name).hover()
        self.page.mouse.down()
        box = self.page.locator(target).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
        self.page.mouse.up()


def names(tiles):
    return sorted(f"{min(tile)}-{max(tile)}" for tile in tiles)
