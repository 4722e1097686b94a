"""A table as LaTeX, which needs only the booktabs package."""

import re
import textwrap

from bagmc.report.tables.table import Cell, Table
from bagmc.report.wording import on_one_line

_HEADING_WIDTH = 11  # In characters.
_PROSE_LENGTH = 28
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a line's end, LaTeX would read these as arguments.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "±": r"$\pm$",
        "÷": r"$\div$",
        "∞": r"$\infty$",
        "Φ": r"$\Phi$",
        "₁": "$_1$",
        "ᵤ": "$_u$",
        "▼": r"$\downarrow$",
    }
)


def escaped(text: str) -> str:
    """Return text that LaTeX prints as it stands."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", on_one_line(text).translate(_ESCAPES))


def to_latex(table: Table) -> str:
    cells = table.cells
    prose = [
        any(len(cell.text) > _PROSE_LENGTH for cell in column)
        for column in zip(*cells, strict=True)
    ]
    share = (0.8 if table.layout == "prose" and all(prose[1:]) else 0.45) / max(sum(prose), 1)
    columns = [
        rf"p{{{share:.2f}\linewidth}}" if is_prose else "r" if table.is_numeric(place) else "l"
        for place, is_prose in enumerate(prose)
    ]
    headings = [
        _heading(text, table.is_numeric(place)) for place, text in enumerate(table.headings)
    ]
    lines = [
        r"% Needs \usepackage{booktabs}. Use table* to span two columns.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escaped(f'{table.title} {table.note}')}}}",
        rf"\label{{tab:{table.name}}}",
        rf"\begin{{tabular}}{{@{{}}{''.join(columns)}@{{}}}}",
        r"\toprule",
        _line(headings),
        r"\midrule",
        *(_line([_cell(cell) for cell in row]) for row in cells),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _heading(text: str, is_numeric: bool) -> str:
    lines = [escaped(line) for line in textwrap.wrap(text, _HEADING_WIDTH, break_long_words=False)]
    if len(lines) < 2:
        return "".join(lines)
    stacked = r"\\".join(lines)
    return rf"\shortstack[{'r' if is_numeric else 'l'}]{{{stacked}}}"


def _cell(cell: Cell) -> str:
    text = escaped(f"▼{cell.text}" if cell.mark == "worse" else cell.text)
    return rf"{text} {{\scriptsize({escaped(cell.detail)})}}" if cell.detail else text


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
