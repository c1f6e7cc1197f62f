import pytest

import dominoes_env
from dominoes_env import InputError
from dominoes_env.checks import memory

GIB = 2**30


@pytest.mark.parametrize(
    ("line", "root", "names"),
    [
        ("0::/outer/inner", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "9:name=x:/\n4:cpu,memory:/outer/inner",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_guard_counts_what_any_group_around_it_has_left(
    tmp_path, monkeypatch, line, root, names
):
    (tmp_path / "own").write_text(f"{line}\n")
    for group, limit in [("outer", GIB), ("outer/inner", "max")]:
        (folder := tmp_path / root / group).mkdir(parents=True)
        (folder / names[0]).write_text(f"{limit}\n")
        (folder / names[1]).write_text(f"{int(0.9 * GIB)}\n")
        (folder / "memory.stat").write_text(f"anon 5\n{names[2]} {GIB // 10}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    with pytest.raises(InputError, match=r"0\.5 GiB of memory, but 0\.2 GiB is available"):
        dominoes_env.batch(110_000)
