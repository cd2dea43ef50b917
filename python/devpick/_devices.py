"""Devices and decisions as records, which print as tables in a terminal and in a notebook."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Device:
    """One way to one piece of hardware. It can be passed wherever a selector can."""

    position: str
    """Such as `opencl:1.0`. It may change with a reboot."""
    name: str
    kind: str
    """`discrete`, `integrated`, `gpu`, `accelerator`, `cpu` or `software`."""
    backend: str = field(repr=False)
    """`cuda`, `opencl`, `wgpu` or `native`."""
    id: str = field(repr=False)
    """A selector for it that outlasts a reboot."""
    platform: str = field(repr=False)
    vendor: str = field(repr=False)
    memory: int | None = field(repr=False)
    """In bytes, if the driver says."""
    f64: bool | None = field(repr=False)
    """Whether it has double precision, if that is known."""
    details: Json = field(repr=False, compare=False)
    """All that is known of it, as `devpick list --json` has it."""

    def __str__(self) -> str:
        return f"{self.name} ({self.position})"


def device_of(record: Json) -> Device:
    keys = ["position", "name", "class", "backend", "id", "platform", "vendor", "global_memory_bytes", "f64"]
    position, name, kind, backend, id, platform, vendor, memory, f64 = (record[key] for key in keys)
    return Device(position, name, kind, backend, id, platform, vendor, memory, f64, record)


@dataclass(frozen=True)
class Assessment:
    """What became of one device in a choice."""

    position: str
    verdict: str
    """`chosen`, `outranked`, `unmatched`, `unfit`, `broken` or `denied`."""
    name: str
    reason: str
    """Why, as the rest of a sentence that starts with its name."""


@dataclass(frozen=True, repr=False)
class Decision:
    """The chosen device, and why each other one lost. Print it for the whole explanation."""

    device: Device | None
    """The winner, or `None` if no device fits."""
    summary: str
    assessments: tuple[Assessment, ...]
    notes: tuple[str, ...]
    problems: tuple[str, ...]
    """Why drivers are missing or broken, and what to do about it."""
    _text: str

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        rows = [(it.position, it.verdict, it.name, it.reason) for it in self.assessments]
        table = _html_table(["Position", "Verdict", "Name", "Reason"], rows)
        return _paragraphs([self.summary]) + table + _paragraphs(self.notes + self.problems)


def decision_of(record: Json) -> Decision:
    assessments = (Assessment(it["position"], it["verdict"], it["name"], it["reason"]) for it in record["devices"])
    device = device_of(record["chosen"]) if record["chosen"] else None
    notes, problems = tuple(record["notes"]), tuple(record["problems"])
    return Decision(device, record["summary"], tuple(assessments), notes, problems, record["text"])


@dataclass(frozen=True, repr=False)
class Devices(Sequence[Device]):
    """A machine's devices. It prints as a table, in which `*` marks the one that would be chosen."""

    _devices: tuple[Device, ...]
    decision: Decision

    def __len__(self) -> int:
        return len(self._devices)

    @overload
    def __getitem__(self, index: int) -> Device: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Device]: ...
    def __getitem__(self, index: int | slice) -> Device | Sequence[Device]:
        return self._devices[index]

    def __repr__(self) -> str:
        rows = [[title.upper() for title in _DEVICE_TITLES], *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([*lines, *self.decision.problems])

    def _repr_html_(self) -> str:
        return _html_table(_DEVICE_TITLES, self._rows()) + _paragraphs(self.decision.problems)

    def _rows(self) -> Iterable[list[str]]:
        for it in self._devices:
            memory = "?" if it.memory is None else f"{it.memory / 2**30:.1f} GiB"
            f64 = {True: "yes", False: "no", None: "?"}[it.f64]
            yield ["*" if it == self.decision.device else "", it.position, it.name, it.kind, memory, f64, it.platform]


_DEVICE_TITLES = ["", "Position", "Name", "Class", "Memory", "F64", "Platform"]


def _html_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(it)}</{tag}>' for it in cells) + "</tr>"

    return f"<table><thead>{row('th', titles)}</thead><tbody>{''.join(row('td', it) for it in rows)}</tbody></table>"


def _paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{html.escape(text)}</p>" for text in texts)
