"""Hooks for MkDocs, which let the pages link to any file of the repository.

The README becomes the home page. Each other file that a page links to becomes a page under
`files/`, so no link needs the repository's address. A link to a missing file fails the build.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
OUTSIDE = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
SOURCES = {page.name: page for page in DOCS.glob("*.md")} | {v: k for k, v in OUTSIDE.items()}
LINK = re.compile(r"(?<=\]\()(?!\w+://)[^)#]+")
BINARY = (".safetensors", ".zip")


def address(target: Path) -> str:
    """Return where a file of the repository lies in the site."""
    if target.is_relative_to(DOCS) and target.suffix != ".py":
        return target.relative_to(DOCS).as_posix()
    name = "files/" + "/".join(part.lstrip(".") for part in target.relative_to(ROOT).parts)
    return OUTSIDE.get(target, name if target.suffix in BINARY else f"{name}.md")


def as_page(target: Path) -> str | bytes:
    """Show a text file as code, and a folder as a list of its files."""
    if target.suffix in BINARY:
        return target.read_bytes()
    if target.is_dir():
        text = "\n".join(each.name for each in sorted(target.glob("[!._]*")))
    else:
        text = target.read_text(encoding="utf-8")
    head = f"---\nsearch:\n  exclude: true\n---\n# `{target.relative_to(ROOT)}`"
    return f"{head}\n\n````{target.suffix[1:]}\n{text}\n````\n"


def on_files(files: Files, config: MkDocsConfig) -> None:
    for source, name in OUTSIDE.items():
        files.append(File.generated(config, name, abs_src_path=str(source)))
    for source in SOURCES.values():
        for link in LINK.findall(source.read_text(encoding="utf-8")):
            target = (source.parent / link).resolve()
            if target.exists() and not files.get_file_from_path(address(target)):
                files.append(File.generated(config, address(target), content=as_page(target)))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if source := SOURCES.get(page.file.src_uri):
        return LINK.sub(lambda link: address((source.parent / link[0]).resolve()), markdown)
    return markdown
