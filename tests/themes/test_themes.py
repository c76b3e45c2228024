"""`graphtext discover`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from support import CHINESE, MINILM, graphtext, mlflow_runs, stages, tickets

from graphtext import GraphtextError, discover
from graphtext.themes.clusters import _ward, theme_points

WEATHER = [
    f"Will it {verb} in the {place} {when}?"
    for verb in ("rain", "snow", "hail")
    for place in ("mountains", "valley", "highlands", "moors", "hills")
    for when in ("tonight", "tomorrow", "overnight")
]


def test_ward_from_small_clusters_is_scikit_learns():
    points = np.random.default_rng(0).normal(size=(40, 5))
    copies = np.random.default_rng(1).integers(1, 6, 40)
    clusters = np.arange(40).repeat(copies)
    for count, groups in zip((9, 4), _ward(points[clusters], clusters, [9, 4]), strict=True):
        plain = AgglomerativeClustering(count).fit_predict(points[clusters])
        assert adjusted_rand_score(plain, groups[clusters]) == 1


def test_themes_follow_the_topics_whatever_the_order_of_the_rows():
    table = pd.concat([CHINESE[["text"]], pd.DataFrame({"text": [*WEATHER, "", WEATHER[0]]})])
    table = table.set_axis(range(100, 100 + len(table))).assign(theme="mine")
    found = discover(table, encoder="none")
    shuffled = discover(table.sample(frac=1, random_state=0), encoder="none").rows.sort_index()
    assert shuffled["theme"].tolist() == found.rows["theme"].tolist()
    assert list(found.rows) == ["row", "text", "input_theme", "theme", "broad_theme"]
    assert (found.rows["theme"] == "").tolist() == (table["text"] == "").tolist()
    assert found.rows.groupby("theme")["broad_theme"].nunique().max() == 1

    two = discover(table, 2, encoder="none")
    sizes = [theme["rows"] for theme in two.summary["broad_themes"]]
    assert sizes == [len(CHINESE), len(WEATHER) + 1]
    assert set(two.summary["broad_themes"][1]["typical_texts"]) < set(WEATHER)


def test_handles_do_not_make_themes():
    random = np.random.default_rng(0)
    topic, handle = random.integers(2, size=(2, 200))
    embeddings = np.eye(8)[topic] + 3 * np.eye(8)[2 + handle] + random.normal(0, 0.2, (200, 8))
    texts = [f"@{'ab'[h]}air text {n}" for n, h in enumerate(handle)]
    points = theme_points(pd.DataFrame({"text": texts}), embeddings)
    assert adjusted_rand_score(AgglomerativeClustering(2).fit_predict(points), topic) == 1


def test_a_new_kind_comes_first_and_two_halves_report_nothing():
    texts = tickets(800)["text"].sample(frac=1, random_state=0).tolist()
    assert discover(texts[:400], against=texts[400:], encoder="none").summary["changes"] == []
    found = discover(texts[:400] + WEATHER, against=texts[400:], encoder="none")
    first = found.summary["changes"][0]
    assert (first["change"], first["old_rows"]) == ("new", 0)
    assert set(found.rows["text"][found.rows["theme_change"] == "new"]) == set(WEATHER)
    assert f"New: {first['name']}" in str(found)
    gone = discover(texts[400:], against=texts[:400] + WEATHER, encoder="none").summary["changes"]
    assert {change["change"] for change in gone} == {"shrank"}


@pytest.mark.parametrize("texts", [["one"], ["one", "one"], ["a", "b"], ["😀", "!", "?"]])
def test_a_tiny_pile_still_gets_themes(texts):
    assert all(discover(pd.DataFrame({"text": texts}), encoder="none").rows["theme"])


def test_too_many_themes_are_refused():
    with pytest.raises(GraphtextError, match="among 45 different texts"):
        discover(WEATHER, 46, encoder="none")


def test_the_command_is_a_pipeline_whose_stages_and_embeddings_are_reused(project, hub):
    table = tickets().assign(category="?", id=range(150))
    table.to_csv("pile.csv", index=False)
    # Two layers of the encoder would group these texts by their wording, and not by topic.
    command = ("discover", "pile.csv", "--encoder", MINILM, "-o", "themes.csv")
    graphtext(*command)
    result = graphtext(*command, "-n", 3, "--json")
    assert {"themes.embed_texts", "smooth_over_document_graph"} <= stages(result.stderr)[1]
    assert len(json.loads(result.stdout)["broad_themes"]) == 3
    themes = pd.read_csv("themes.csv")
    assert themes[list(table)].equals(table)
    assert adjusted_rand_score(themes["label"], themes["theme"]) > 0.9
    assert len(list(project.glob("data/07_model_output/themes/*/manifest.json"))) == 2
    assert mlflow_runs(project)[1][0].data.params["discover.themes"] == "3"
    trained = graphtext("train", "tickets.csv", "--encoder", MINILM, "-o", "model")
    assert "150 texts already embedded" in trained.output

    themes[["text", "theme", "broad_theme"]].to_csv("guesses.csv", index=False)
    graphtext("inspect", "guesses.csv", succeeds=False)  # a theme is no label unless it is named
    Path("work.csv").write_text("text,label\nmine,a\n")
    assert "is kept" in graphtext(*command[:-1], "work.csv", succeeds=False).output
