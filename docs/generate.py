"""Rewrites the reference in study-file.md from the schema: `make docs`."""

import json
from pathlib import Path

from bagmc.config.schema import study_schema

PAGE = Path(__file__).with_name("study-file.md")
MARK = "<!-- What follows is generated from the schema by `make docs`. -->\n"


def row(key: str, rule: dict, only_for: str = "") -> str:
    meaning = rule["description"] + (
        f" One of `{'`, `'.join(rule['enum'])}`." if "enum" in rule else ""
    )
    default = rule.get("default")
    shown = "" if default in (None, "", [], {}) else f"`{json.dumps(default).replace(chr(34), '')}`"
    return f"| `{key}`{only_for} | {meaning} | {shown} |"


def section(part: dict) -> str:
    rows = [row(key, rule) for key, rule in part["properties"].items()]
    for case in part.get("allOf", []):
        ((_, choice),) = case["if"]["properties"].items()
        options = case["then"]["properties"].items()
        rows += [
            row(key, rule, f" ({choice['const']})") for key, rule in options if rule is not True
        ]
    head = [f"## {part['title']}", "", part["description"], "", "| key | meaning | default |"]
    return "\n".join([*head, "| --- | --- | --- |", *rows, ""])


def page() -> str:
    schema = study_schema()
    parts = [schema, *(part for part in schema["$defs"].values() if "title" in part)]
    introduction = PAGE.read_text("utf-8").partition(MARK)[0]
    return "\n".join([introduction + MARK, *map(section, parts)])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
