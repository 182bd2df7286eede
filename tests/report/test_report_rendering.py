"""The report in a real browser, and in a real paper."""

import re
import subprocess

import pytest

PAPER = r"""\documentclass[conference]{IEEEtran}
\usepackage{booktabs,graphicx}
\begin{document}
\input{methods}\input{table}\input{figures}
\end{document}
"""
SCROLLING = "[...document.querySelectorAll('html, .frame')].filter(e => e.scrollWidth > e.clientWidth).length"
CLIPPED = """[...document.querySelectorAll('figure text')].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest('svg').getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
}).map(text => text.textContent)"""


def test_the_page_works_offline_on_narrow_and_wide_screens(program, crowded, awkward):
    from playwright.sync_api import sync_playwright

    chromium, address, trouble, requests = program("chromium"), (crowded / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_context(offline=True).new_page()
        for event in ("console", "pageerror", "requestfailed"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        for media, width in (("print", 673), ("screen", 400), ("screen", 1400)):  # 673 is A4, less its margins
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate(SCROLLING) == 0, width
        assert set(awkward) <= set(page.locator("tbody th").all_text_contents())
        assert set(awkward) <= set(page.locator("figure text").all_text_contents())
        assert page.evaluate(CLIPPED) == []
        assert page.locator("script, i").count() == 0
        assert page.locator("figure").count() == len(list(crowded.glob("figures/*.pdf"))) >= 14
    assert trouble == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def compile_paper(program, folder):
    (folder / "paper.tex").write_text(PAPER)
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search("Overfull|Float too large|Missing character", (folder / "paper.log").read_text("latin-1"))


def test_table_and_figures_fit_an_ieee_paper(program, crowded):
    compile_paper(program, crowded)
    fonts = subprocess.check_output([program("pdffonts"), "paper.pdf"], cwd=crowded, text=True).splitlines()[2:]
    assert fonts
    assert all("Type 3" not in font and font.split()[-5] == "yes" for font in fonts)
    words = subprocess.check_output([program("pdftotext"), "paper.pdf", "-"], cwd=crowded, encoding="utf-8")
    assert "b & 50% <i>$x" in words


def test_a_narrow_table_takes_one_column(program, tmp_path):
    import trackeval

    trackeval.score([[0.0], [1.0]], {"only": [[0.5], [1.5]]}).report(tmp_path)
    assert r"\begin{table}" in (tmp_path / "table.tex").read_text()
    compile_paper(program, tmp_path)


def test_figures_are_vectors_one_column_wide(crowded):
    for path in crowded.glob("figures/*.pdf"):
        content = path.read_bytes()
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]) == pytest.approx(248.4)
        assert b"/FontFile2" in content
        assert b"/Type3" not in content
        assert b"/Subtype /Image" not in content
