"""A program that uses what the browser table has gained since `second_program.py`.

It imports nothing of the tests and nothing internal, and works in the current folder.
"""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx


@contextmanager
def serving(line):
    start = [sys.executable, "-m", "dominoes_training", *line.split()]
    with subprocess.Popen(start, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, token = server.stdout.readline().split()[4].split("?token=")
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
                assert client.get("/api/options").status_code == 401
                client.headers["Authorization"] = f"Bearer {token}"
                yield client
        finally:
            server.kill()


def kept_matches():
    def ask(method, path, **options):
        return client.request(method, path, **options).raise_for_status().json()

    with serving("play --data kept --port 0 --no-browser") as client:
        setup = {"preset": "fives-partners", "target": 50, "bots": ["smart"] * 3}
        edition = {"Table-Edition": ask("GET", "/api/options")["edition"]}
        frame = ask("POST", "/api/matches", json=setup, headers=edition)
        match = frame["id"]
        assert (frame["unsaved"], frame["absence"]) == (None, None)
        listing = ask("GET", "/api/matches")
        assert Path(listing["folder"], f"{match}.json").samefile(f"kept/matches/{match}.json")
        [row] = listing["matches"]
        assert (row["id"], row["over"], row["round"], row["target"]) == (match, False, 1, 50)
        assert row["seats"] == frame["seats"]
        ask("DELETE", f"/api/matches/{match}")
        assert client.get(f"/api/matches/{match}").status_code == 404

        tiles = [[6, 6], [1, 6], [4, 4], [0, 3], [2, 2], [0, 5], [0, 1]]
        entered = {"preset": "draw-2p", "target": 100, "tiles": tiles}
        for more, openings in [
            ({"scores": [10, 0], "leader": 0}, 7),
            ({"scores": [10, 0], "after_tie": True}, 1),
            ({"first_opening": "any"}, 7),
        ]:
            frame = ask("POST", "/api/analysis/frame", json=entered | more)
            assert (len(frame["legal"]), frame["ending"]) == (openings, None)


PARTS = [kept_matches]

if __name__ == "__main__":
    for part in PARTS:
        part()
        print(part.__name__, "works")
