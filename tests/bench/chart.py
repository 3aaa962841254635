"""Draws rates as a bar chart in SVG."""

ROW, LABELS, BARS, MARGIN = 24, 170, 460, 12


def bar_chart(title, rates):
    width, height = LABELS + BARS + 70, ROW * (len(rates) + 1) + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{LABELS}" y="{MARGIN + 12}" font-weight="bold">{title}</text>',
    ]
    for row, (name, rate) in enumerate(sorted(rates.items(), key=lambda item: -item[1]), 1):
        y, length = MARGIN + row * ROW, round(BARS * rate / max(rates.values()))
        colour = "#1f6feb" if name.startswith("shardline") else "#9aa4b0"
        lines += [
            f'<text x="{LABELS - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{length}" height="{ROW - 6}" fill="{colour}"/>',
            f'<text x="{LABELS + length + 6}" y="{y + 14}">{rate:.0f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
