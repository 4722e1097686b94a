"""Runs the benchmarks in this folder and prints each as a Markdown table."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = sorted(
    path.stem for path in FOLDER.glob("*.py") if "\ndef measure(" in path.read_text("utf-8")
)


def cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def markdown(rows):
    keys = list({key: None for row in rows for key in row})
    lines = [keys, ["---"] * len(keys), *([cell(row.get(key)) for key in keys] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="use smaller inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark {', '.join(unknown)}")
    sys.path.append(str(FOLDER.parent))
    for name in arguments.names or NAMES:
        benchmark = import_module(name)
        print(f"## {name}\n\n{benchmark.__doc__.strip()}\n", flush=True)
        print(markdown(benchmark.measure(arguments.quick)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
