"""The public tree of a small game, best responses, CFR and solutions."""
