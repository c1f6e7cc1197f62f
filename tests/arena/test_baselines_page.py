import runpy
from pathlib import Path

from dominoes_env import PRESETS

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_has_every_preset_and_is_what_its_command_writes():
    page = (DOCS / "baselines.md").read_text(encoding="utf-8")
    assert all(f"| `{preset}` |" in page for preset in PRESETS)
    assert runpy.run_path(str(DOCS / "make_baselines.py"))["row"]("block-2p") in page
