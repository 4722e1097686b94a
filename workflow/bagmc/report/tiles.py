"""Lifts the panels out of a saved figure, so that the page can fit as many to a row as it likes."""

import re
from pathlib import Path
from xml.etree import ElementTree

from markupsafe import Markup

_XLINK = "{http://www.w3.org/1999/xlink}href"
_SURPLUS_DIGITS = re.compile(r"(\.\d\d)\d+")
_FONT_FAMILY = re.compile(r"font-family: [^;]*;? ?")


class Tiles:
    def __init__(self, folder: Path, entry: dict) -> None:
        self._entry = entry
        root = ElementTree.parse(folder / f"{entry['stem']}.svg").getroot()
        self._groups = {element.get("id"): element for element in root.findall(".//*[@id]")}

    def panels(self) -> list[Markup]:
        boxes, names = self._entry["panels"], self._entry["names"]
        return [
            self._svg(f"panel-{number}", box, {"role": "img", "aria-label": self._describe(name)})
            for number, (box, name) in enumerate(zip(boxes, names, strict=True))
        ]

    def legend(self) -> list[tuple[Markup, str]]:
        boxes, labels = self._entry["keys"], self._entry["legend"]
        return [
            (self._svg(f"key-{number}", box, {"aria-hidden": "true"}), label)
            for number, (box, label) in enumerate(zip(boxes, labels, strict=True))
        ]

    def _describe(self, panel: str) -> str:
        return f"{self._entry['title']}: {panel}"

    def _svg(self, group: str, box: list[float], attributes: dict[str, str]) -> Markup:
        svg = ElementTree.Element("svg", viewBox=" ".join(f"{n:g}" for n in box), attrib=attributes)
        self._copy(self._groups[group], svg)
        return Markup(ElementTree.tostring(svg, encoding="unicode"))

    def _copy(self, source: ElementTree.Element, parent: ElementTree.Element) -> None:
        """Copy what is drawn, without Matplotlib's empty wrappers and needless precision."""
        for child in source:
            tag = child.tag.rpartition("}")[2]
            if tag == "g" and child.attrib.keys() <= {"id"}:
                self._copy(child, parent)
                continue
            copy = ElementTree.SubElement(parent, tag, dict(map(self._attribute, child.items())))
            copy.text = child.text if tag == "text" else None
            self._copy(child, copy)

    def _attribute(self, item: tuple[str, str]) -> tuple[str, str]:
        name, value = item
        # Markers are defined under the same names in every figure.
        if name == "id":
            return name, f"{self._entry['stem']}.{value}"
        if name == _XLINK:
            return "href", f"#{self._entry['stem']}.{value[1:]}"
        return name, " ".join(_SURPLUS_DIGITS.sub(r"\1", _FONT_FAMILY.sub("", value)).split())
