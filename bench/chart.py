"""An SVG bar chart of records a second. Each group has its own scale; a line marks the lowest and highest run."""

from html import escape

from report import Section, figure

_WIDTH, _LABEL_WIDTH, _BAR_WIDTH, _ROW_HEIGHT = 880, 370, 420, 22


def _colour(contender: str) -> str:
    return "#1f6feb" if contender.startswith("lockstep") else "#a8b0b9" if contender.startswith("bare") else "#d9822b"


def _bar(section: Section, contender: str, top: int, scale: float) -> str:
    values, median = section.values(contender, "rate"), section.median(contender, "rate")
    low, high = (_LABEL_WIDTH + value * scale for value in (min(values), max(values)))
    return (
        f'<text x="{_LABEL_WIDTH - 8}" y="{top + 13}" text-anchor="end">{escape(contender)}</text>'
        f'<rect x="{_LABEL_WIDTH}" y="{top}" width="{median * scale:.1f}" height="17" fill="{_colour(contender)}"/>'
        f'<path d="M{low:.1f} {top + 8.5}H{high:.1f}" stroke="#1f2328"/>'
        f'<text x="{high + 6:.1f}" y="{top + 13}">{figure(median)}</text>'
    )


def draw(sections: list[Section]) -> str:
    shapes, top = [], 8
    for section in sections:
        contenders = [name for name in section.samples if section.values(name, "rate")]
        if len(contenders) < 2:
            continue
        title = escape(f"{section.title}: {section.server}, records a second")
        shapes.append(f'<text x="12" y="{top + 16}" font-weight="bold">{title}</text>')
        top += _ROW_HEIGHT + 6
        scale = _BAR_WIDTH / max(max(section.values(name, "rate")) for name in contenders)
        for contender in sorted(contenders, key=lambda name: -section.median(name, "rate")):
            shapes.append(_bar(section, contender, top, scale))
            top += _ROW_HEIGHT
        top += 10
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}" viewBox="0 0 {_WIDTH} {top}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328"><rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
