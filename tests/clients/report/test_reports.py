"""Every kind of report in a real Chromium, and its figures."""

import io
import re
from contextlib import closing
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pypdfium2
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

import cogserve
from cogserve import figures
from cogserve.report import fit as fit_report
from cogserve.report import page as pages
from cogserve.report.experiment import write_report
from cogserve.report.fits import lookup
from tests.chromium import chromium, picture
from tests.reports import LONG, MAKERS, MARKUP

FAULTS = Path(__file__).with_name("faults.js").read_text()
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="module")
def made(root):
    """`made("fit")` gives those results, which are in `root / "fit"`."""
    return cache(lambda name: MAKERS[name](root / name))


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def visit(tab, made, root):
    """Opens a report, which may raise no error and ask for nothing."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url.endswith("report.html") or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_report(name, folder=None):
        if folder is None:
            made(name)
        tab.set_viewport_size(DESKTOP)
        tab.goto(((folder or root / name) / "report.html").as_uri())
        return tab

    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def squeezed(text):
    """What line breaks and missing fonts leave of it."""
    return re.sub(r"[^!-,.-~]", "", text)


def text_on_paper(pdf):
    """What lies within the pages."""
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        return squeezed("".join(page.get_textpage().get_text_bounded() for page in document))


def column(table, heading):
    place = [text.strip() for text in table.locator("th").all_text_contents()].index(heading)
    return table.locator(f"tbody tr:visible td:nth-child({place + 1})").all_text_contents()


@pytest.mark.parametrize("name", MAKERS)
def test_nothing_is_lost_on_a_desktop_a_phone_or_paper(name, visit, root):
    page = visit(name)
    for screen in DESKTOP, PHONE:
        page.set_viewport_size(screen)
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate(FAULTS) == []
        picture(page, f"{name} {screen['width']}", full_page=True)
    cells = page.locator(".table:not(.of-people) td, tr:not(.beyond) > td").all_text_contents()
    headings = page.evaluate("[...document.querySelectorAll('td:not(:empty)')].map(td => td.dataset.column)")
    lines = "\n".join(page.locator("pre").all_text_contents()).splitlines()
    legends = page.locator(".legend li").all_text_contents()
    printed = text_on_paper(page.pdf(format="A4"))
    assert (
        cells
        and [text for text in {*cells, *headings, *lines, *legends} if squeezed(text) not in printed] == []
    )
    assert page.locator("b").count() == 0
    assert (root / name / "report.html").stat().st_size < 5e6


def test_a_fit_of_617_people_holds_them_all(outside_data, visit, tmp_path):
    fits = cogserve.fit(
        outside_data / "many_labs", tmp_path, task="iowa", models="wsls", effort=0.1, held_out=0
    )
    page, last = visit("617", tmp_path), fits.fits.participant.iloc[-1]
    page.fill("#who", str(last))
    expect(page.locator("#about")).to_contain_text(str(last))
    assert page.locator(".of-people tbody tr").count() == 617
    assert page.evaluate(FAULTS) == [] and (tmp_path / "report.html").stat().st_size < 5e6


def test_a_sweep_opens_with_its_best_and_its_table_sorts_and_filters(visit, made):
    page, summary = visit("225 conditions"), made("225 conditions").summary
    best, table = summary.loc[summary["return"].idxmax()], page.locator(".table").first
    rate, temperature = best["agent.learning_rate"], best["agent.inverse_temperature"]
    expect(page.locator(".lead")).to_contain_text(
        f"with learning_rate {rate:g}, inverse_temperature {temperature:g}, at"
    )
    assert column(table, "condition")[0] == str(best.condition)

    table.get_by_role("button", name="Show all").click()
    table.get_by_role("button", name="return").click()
    returns = [float(text.split()[0].replace(",", "")) for text in column(table, "return")]
    assert returns == pytest.approx(sorted(summary["return"]), abs=0.5) and returns[0] < 0
    table.get_by_role("searchbox").fill("learning_rate = 0.05, Inverse_temperature=6")
    assert column(table, "condition") == ["15"]
    expect(table).to_contain_text("1 of 225 rows match")


def table_on_a_page(visit, folder, **columns):
    pages.write_page(folder / "report.html", "", "", [pages.Section("", [pd.DataFrame(columns)])])
    return visit("a table", folder).locator(".table")


@pytest.mark.parametrize(
    "rising",
    [
        ["under 0.1%", "0.1%", "9.5%", "50.0%", "99.9%", "over 99.9%"],
        ["-inf", "-1,200 [-1,300, -1,100]", "-1e-05", "0", "2 ± 1", "1,000", "inf"],
        ["12345678901234567890", "12345678901234567891", "12345678901234567892"],
        ["2 arms, easy", "2 arms, hard", "10 arms, easy"],
    ],
)
def test_a_column_sorts_by_what_its_cells_mean(rising, visit, tmp_path):
    table = table_on_a_page(visit, tmp_path, cells=[*rising[:0:-1], "", rising[0]])
    for expected in rising, rising[::-1]:
        table.get_by_role("button", name="cells").click()
        assert column(table, "cells") == [*expected, ""]


def test_a_filter_finds_a_cell_that_has_commas_of_its_own(visit, tmp_path):
    outcomes, draws = (
        [f"[{number}, 0]" for number in range(20)],
        [f"{1000 * number:,}" for number in range(20)],
    )
    table = table_on_a_page(visit, tmp_path, outcomes=outcomes, draws=draws)
    example = table.get_by_role("searchbox").get_attribute("placeholder").removeprefix("any text, or ")
    for sought, row in {
        example: 0,
        "draws=2,000": 2,
        "13,000": 13,
        "outcomes=[4, 0], draws = 4,000": 4,
    }.items():
        table.get_by_role("searchbox").fill(sought)
        assert column(table, "outcomes") == [outcomes[row]]


def test_a_long_table_has_its_headings_on_every_page(visit):
    with closing(pypdfium2.PdfDocument(visit("36 conditions").pdf(format="A4"))) as document:
        texts = [squeezed(page.get_textpage().get_text_bounded()) for page in document]
    with_rows = [text for text in texts if re.search("]yes|]no", text)]
    assert len(with_rows) > 1 and all("behindthebest" in text for text in with_rows)


def test_a_person_can_be_looked_up(visit, made):
    page, fits = visit("fit"), made("fit")
    own = fits.fits[fits.fits.participant == 112].sort_values("bic")
    page.locator(".of-people").get_by_role("button", name="112").click()
    expect(page.locator("#about")).to_contain_text(f"participant 112 is {own.model.iloc[0]}")
    rows = page.locator("#estimates")
    assert dict(zip(column(rows, "model"), column(rows, "flags"), strict=True)).items() >= set(
        zip(own.model, own["flags"], strict=True)
    )
    assert f"win_stay: {own.win_stay.max():.3g} [" in rows.text_content()

    page.select_option("#model", MARKUP)
    trials = fits.regressors[(fits.regressors.participant == 112) & (fits.regressors.model == MARKUP)]
    for option, lane in zip("ABCD", page.locator("#lanes svg").all(), strict=True):
        outline, dots = (path.get_attribute("d") for path in lane.locator("path").all())
        heights = 1 - np.array(re.findall(r"V(\d+)h", outline), float) / 61
        assert heights == pytest.approx(trials[f"probability_{option}"], abs=0.01)
        assert [float(x) + 0.5 for x in re.findall(r"M([\d.]+)", dots)] == list(
            trials.trial[trials.choice == option]
        )

    page.fill("#who", "nobody")
    page.keyboard.press("Enter")
    expect(page.locator("#about")).to_contain_text("There is no participant “nobody”")
    expect(page.locator("#trace")).to_be_hidden()


def test_whatever_is_cut_says_so_and_names_its_file(made, root, tmp_path, monkeypatch):
    fits = made("fit")
    (tmp_path / "regressors.parquet").symlink_to(root / "fit" / "regressors.parquet")
    for name, most in {
        "_MOST_PEOPLE": 9,
        "_MOST_TRIALS": 60,
        "_MOST_OPTIONS": 3,
        "_MOST_DIGITS": 1000,
    }.items():
        monkeypatch.setattr(lookup, name, most)
    monkeypatch.setattr(pages, "MOST_CELLS", 25)
    fit_report.write_report(tmp_path, fits)
    page = (tmp_path / "report.html").read_text()
    assert "Only the first 9 of the 16 participants are here. The rest are in fits.csv" in page
    assert "room here for the first 4 people&#39;s trials under their best model. regressors.parquet" in page
    assert (
        "the first 60 of their 100 trials and the 3 options that they chose most; regressors.parquet" in page
    )
    assert "4 more rows are left out here. See fits.csv" in page


def test_a_report_says_what_it_does_not_draw(made, root):
    options = {f"arm {number}": {"mean": number} for number in range(15)}
    spec = {
        "participants": 2,
        "task": {"kind": "bandit", "trials": 30, "options": options},
        "agent": {"kind": "random"},
    }
    arms = cogserve.run(spec)
    write_report(arms.folder, arms)
    assert re.search(r"3 more measures.*see trials.parquet", (arms.folder / "report.html").read_text())
    assert len(made("36 conditions").inspections) == 36
    assert (
        "best 3 of the 36 conditions in inspections.json" in (root / "36 conditions/report.html").read_text()
    )


def test_networks_that_answer_well_without_learning_are_explained(visit, made):
    haphazard = made("xor").participants.query("condition == 1")
    right = (haphazard.accuracy == 1).sum()
    assert right and not haphazard.learned.any()
    expect(visit("xor").locator("body")).to_contain_text(f"Yet {right} of those answer every row correctly")


FIGURES = [
    ("2 conditions", figures.learning_curves, {"measures": ["reward", f"share_{MARKUP}"]}),
    ("2 conditions", figures.sweep, {}),
    ("225 conditions", figures.sweep, {}),
    ("225 conditions", figures.learning_curves, {"measures": "share_C"}),
    ("xor", figures.training, {"measures": "energy"}),
    ("xor", figures.wiring, {"condition": 2}),
    ("xor", figures.dynamics, {"panels": "after"}),
    ("balls", figures.strategy, {}),
    ("fit", figures.comparison, {}),
    ("fit", figures.checks, {"panels": "switch rate"}),
    ("fit", figures.person, {"participant": 103}),
    ("hierarchical", figures.differences, {}),
    ("hierarchical", figures.checks, {"group": "group[controls]", "panels": "share of choices"}),
    ("new people", figures.comparison, {}),
    ("new people", figures.shortfalls, {}),
    ("recovery", figures.confusion, {}),
    ("recovery", figures.recovery, {"model": "q_learning"}),
    ("power", figures.power, {}),
    ("power", figures.studies, {}),
    ("replication", figures.replication, {"panels": "competition"}),
]


@pytest.mark.parametrize(
    ("name", "draw", "settings"), FIGURES, ids=lambda each: getattr(each, "__name__", None)
)
@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_a_figure_fits_a_journals_column(name, draw, settings, made):
    figure = draw(made(name), width="single", **settings)
    figure.draw_without_rendering()
    ink, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert width == 3.5 and figure.axes[0].has_data()
    assert -0.01 < ink.x0 < ink.x1 < width + 0.01 and -0.01 < ink.y0 < ink.y1 < height + 0.01


def test_the_legend_of_a_saved_figure_is_whole(made, root):
    made("fit")
    for name in "checks.pdf", "comparison.pdf":
        assert squeezed(MARKUP) in text_on_paper(root / "fit" / name)
    assert squeezed(LONG) in text_on_paper(root / "fit" / "checks.pdf")


def test_a_sweep_is_drawn_whole(made):
    results = made("36 conditions")
    line = figures.sweep(results).axes[0].lines[0]
    assert line.get_xydata() == pytest.approx(results.summary[["agent.decay", "return"]].to_numpy())
    results = made("225 conditions")
    cells = figures.sweep(results, "share_B").axes[0].collections[0].get_array()
    expected = results.summary.pivot(
        index="agent.inverse_temperature", columns="agent.learning_rate", values="share_B"
    )
    assert np.asarray(cells) == pytest.approx(expected.to_numpy())
    [axes] = figures.learning_curves(results, "reward").axes
    assert len(axes.lines) + len(axes.collections[0].get_segments()) == 225


def test_a_heat_map_of_one_row_has_its_colours(made):
    [cells] = figures.shortfalls(made("new people")).axes[0].collections
    assert cells.get_array().shape[0] == 1 and np.ptp(cells.get_coordinates()[..., 1]) == 1


def test_curves_go_on_given_axes_and_are_the_trials_means(made):
    results, figure = made("225 conditions"), Figure()
    axes = figure.subplots()
    assert figures.learning_curves(results, "share_A", conditions=[200, 7], ax=axes) is figure
    for line, condition in zip(axes.lines, [200, 7], strict=True):
        trials = results.trials[results.trials.condition == condition]
        assert line.get_ydata() == pytest.approx(
            (trials.choice == "A").groupby((trials.step - 1) // 4).mean()
        )
    assert len(axes.get_legend().texts) == 2
    assert figures.sweep(results)._repr_png_().startswith(b"\x89PNG")


def test_a_dollar_in_a_label_is_no_formula_on_anybodys_axes(made):
    figure = figures.learning_curves(made("2 conditions"), f"share_{MARKUP}", ax=Figure().subplots())
    figure.axes[0].set_xlabel(r"$\alpha$")
    with matplotlib.rc_context({"pdf.fonttype": 42}), pytest.warns(UserWarning, match="Glyph"):
        figure.savefig(saved := io.BytesIO(), format="pdf")
    text = text_on_paper(saved)
    assert text.count("$x$") == 2 and "alpha" not in text


def test_training_curves_keep_each_networks_last_value(made):
    results = made("xor")
    reheated = figures.training(results, "best_energy").axes[0].lines[1]
    rows = results.training.query("condition == 2")
    expected = [
        rows[rows.iteration <= x].groupby("participant").best_energy.last().mean()
        for x in reheated.get_xdata()
    ]
    assert reheated.get_ydata() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "draw", "settings", "cause"),
    [
        ("fit", figures.sweep, {}, "takes the results of a run, and was given a Fits"),
        ("fit", figures.comparison, {"ax": Figure().subplots()}, "3 panels.*'bic', 'best_for', 'held_out'"),
        ("fit", figures.comparison, {"width": "wide"}, "'single', 'double'"),
        ("fit", figures.person, {"participant": 1}, "no participant is called '1'"),
        ("hierarchical", figures.checks, {}, "say which group"),
        ("balls", figures.sweep, {}, "only one condition"),
        ("2 conditions", figures.learning_curves, {"by": "test"}, "kept no evaluations"),
        ("2 conditions", figures.learning_curves, {"conditions": [0]}, "from 1 to 2"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(name, draw, settings, cause, made):
    with pytest.raises(cogserve.InputError, match=cause):
        draw(made(name), **settings)


def test_the_comparison_exports_to_latex(made, root):
    fits = made("fit")
    latex = figures.comparison_latex(fits)
    assert latex == (root / "fit" / "comparison.tex").read_text()
    rows = latex.partition("\\midrule\n")[2].splitlines()[:-2]
    table = pd.DataFrame(row.removesuffix(r" \\").split(" & ") for row in rows)
    assert list(table[4].astype(float)) == pytest.approx(fits.comparison.bic, abs=0.05)
    assert r"{\textless{}/script\textgreater{}\textless{}b\textgreater{}\$x\$ \& 日本}" in list(table[0])


def test_a_replication_opens_with_how_its_claims_fared(visit, made):
    assert list(made("replication").claims.verdict) == ["differs", "differs"]  # after five trials
    assert visit("replication").locator(".lead").text_content() == "Both claims differ."


def test_a_fit_opens_with_its_best_model_and_its_lead(visit, made):
    for name in "fit", "one person":
        best, second = made(name).comparison.iloc[:2].itertuples()
        lead = visit(name).locator(".lead").text_content()
        assert lead.startswith(f"{best.model} fits best by BIC") and f"It leads {second.model} by " in lead
        assert float(re.search(r" by ([\d.]+\d)", lead)[1]) == pytest.approx(second.bic - best.bic, rel=0.01)
        apart = second.delta_bic_low > 0 if name == "fit" else second.delta_bic >= 6
        assert ("clearly ahead" in lead) == apart != ("can't be told apart" in lead)
