"""Write tables as Markdown or LaTeX, so that whatever is in their cells stays text."""

import re
from collections.abc import Mapping

# Each title has its headings and then its rows. A line of one cell spans the whole table.
Tables = Mapping[str, list[list[str]]]

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$!@]|(?<=:)/|(?<=www)\.")
# Every TeX engine prints the accented letters of Latin-1 as they are.
_LATEX = re.compile(r"""[#$%&_{}\\~^<>|"`/]|([-',])(?=\1)|[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý]""")
_LATEX_NAMES = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
    "`": "asciigrave",
}
# This prints a character if the engine and the font have it, and otherwise its code point.
_UNICODE_MACRO = r"""\providecommand{\dominoeschar}[2]{\ifdefined\Umathcode
  \iffontchar\font"#2 #1\else[U+#2]\fi\else
  \ifcsname u8:\detokenize{#1}\endcsname{\fontencoding{T1}\selectfont#1}\else[U+#2]\fi\fi}
"""


def markdown_tables(tables: Tables, footnote: str) -> str:
    """Return a heading and a table for each of `tables`, and then the `footnote`."""
    lines = []
    for title, (headings, *rows) in tables.items():
        lines += [f"### {title}", "", f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
        for row in rows:
            cells = [_MARKDOWN.sub(r"\\\g<0>", cell).replace("\n", "<br>") for cell in row]
            if len(cells) == 1:
                cells = [f"*{cells[0]}*", *[""] * (len(headings) - 1)]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join([*lines, footnote, ""])


def latex_tables(tables: Tables) -> str:
    """Return a `table` for each of `tables`. The first column wraps, to fit an article's page."""
    lines = []
    for title, (headings, *rows) in tables.items():
        columns = len(headings)
        lines += [r"\begin{table}\centering\scriptsize\setlength{\tabcolsep}{3pt}"]
        lines += [r"\renewcommand{\arraystretch}{1.25}", rf"\caption{{{_latex(title)}}}\smallskip"]
        lines += [rf"\begin{{tabular}}{{p{{0.21\linewidth}}{'r' * (columns - 1)}}}\hline"]
        for above, row in zip([[], headings, *rows], [headings, *rows], strict=False):
            rule = r"\hline " * (above is headings or len(above) > len(row) == 1)
            first, *rest = map(_latex, row)
            span = rf"\multicolumn{{{columns}}}{{p{{0.95\linewidth}}}}{{\emph{{{first}}}}}"
            cells = " & ".join([rf"\raggedright{{}}{first}", *rest]) if rest else span
            lines.append(rf"{rule}{cells} \tabularnewline")
        lines += [r"\end{tabular}", r"\end{table}", ""]
    text = "\n".join(lines)
    return _UNICODE_MACRO * (r"\dominoeschar" in text) + text


def _latex(text: str) -> str:
    return _LATEX.sub(lambda found: _latex_character(found[0]), text)


def _latex_character(character: str) -> str:
    if character in _LATEX_NAMES:
        return rf"\text{_LATEX_NAMES[character]}{{}}"
    if character in "#$%&_{}":
        return f"\\{character}"
    if character in "-',":  # Two of these in a row would join into another sign.
        return character + r"\kern0pt{}"
    if character == "/":
        return r"\slash{}"  # A long path may break after it.
    if character == '"':
        return r"\texttt{\char34}"
    return rf"\dominoeschar{{{character}}}{{{ord(character):04X}}}"
