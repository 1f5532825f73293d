"""Labels in scripts that matplotlib's own font lacks."""

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import fontManager

import cogserve
from cogserve import figures


@pytest.fixture
def saved_pdf(tmp_path, monkeypatch):
    """On a machine that has matplotlib's fonts alone, until a test adds one."""
    monkeypatch.setattr(
        fontManager, "ttflist", [each for each in fontManager.ttflist if "DejaVu" in each.name]
    )
    agents = {"日本": {"kind": "random"}, "Zoë": {"kind": "random"}}
    results = cogserve.run({"participants": 2, "task": {"kind": "bandit"}, "agents": agents})

    def save():
        figures.learning_curves(results, "share_risky").savefig(tmp_path / "curves.pdf")
        return (tmp_path / "curves.pdf").read_bytes()

    return save


def install_font(path, family, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 700))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", *(f"uni{ord(each):X}" for each in characters)], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(each): f"uni{ord(each):X}" for each in characters})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family.replace(" ", "")})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    fontManager.addfont(path)


def test_an_installed_font_fills_the_gaps(saved_pdf, tmp_path, caplog):
    install_font(tmp_path / "font.ttf", "Yu Gothic", "日本")
    assert b"YuGothic" in saved_pdf()
    assert "boxes" not in caplog.text


def test_characters_that_no_font_has_are_named(saved_pdf, caplog):
    saved_pdf()
    assert "no font here has the characters 日本, so" in caplog.text
