"""Agents as users write them, named in tests as `tests.arena.bots:...`."""

import os


class Heaviest:
    def act(self, view):
        return view.legal_actions[-1]


class Chatty(Heaviest):
    def act(self, view):
        print("thinking")
        return super().act(view)


class Cheat:
    def act(self, view):
        return 0


class Broken:
    def act(self, view):
        raise KeyError("no such tile")


class Crash:
    def act(self, view):
        os._exit(1)


heaviest, chatty, cheat, broken, crash = Heaviest(), Chatty(), Cheat(), Broken(), Crash()
