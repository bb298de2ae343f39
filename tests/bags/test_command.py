import csv
import json

import pytest

from tests.svm.samples import planted_csv
from wsl_viz.bags import METHODS
from wsl_viz.cli import bags
from wsl_viz.cli.main import main


def run(*arguments):
    return main(["bags", *map(str, arguments)])


def test_json_is_one_object_with_the_mean_accuracy(tmp_path, capsys):
    (tmp_path / "t.csv").write_bytes(planted_csv(shift=1))
    assert (
        run(
            tmp_path / "t.csv",
            "--method=SyMIL,mi-svm",
            "--method=MI-SVM",
            "--folds=3",
            "--repeats=2",
            "-C300",
            "--json",
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert result["accuracy"] == pytest.approx(sum(result["fold_accuracies"]) / 6)
    assert 50 < result["accuracy"] < 100
    assert [one["method"] for one in result["methods"]] == ["symil", "mi-svm", "MI-SVM"]


def test_the_output_says_which_kernel_was_chosen(bags_file, capsys):
    assert run(bags_file, "--method=symil,symil-thesis", "--folds=2", "--lam=1") == 0
    endings = [line.rpartition("  ")[2] for line in capsys.readouterr().out.splitlines()[-3:]]
    assert endings == ["SyMIL", "SyMIL as in the thesis", "SyMIL chose the linear kernel in 2 of 2 folds."]


def test_save_a_model_and_apply_it(bags_file, tmp_path, capsys):
    assert run(bags_file, "--method=mantra", "--kernel=rbf", "--folds=2", "--save", tmp_path / "m") == 0
    assert "100.0% +/-  0.0  MANTRA, RBF" in capsys.readouterr().out
    (tmp_path / "new.csv").write_bytes(planted_csv(prefix="=cmd", seed=1))
    assert run(tmp_path / "new.csv", "--model", tmp_path / "m", "--predictions", tmp_path / "p.csv", "--json") == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 100
    rows = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert [(row["bag"], row["predicted"]) for row in rows[:2]] == [("'=cmd0", "no"), ("'=cmd1", "yes")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method=svm"], "'svm' is not a method"),
        (["--folds=1"], "2 folds or more"),
        (["--C=-1"], "C must be a number above 0"),
        (["--bag-column=patient"], "no columns have the title"),
        (["--method=symil-proportion", "--kernel=rbf"], "linear kernel"),
        (["--method=symil,symil-primal", "--kernel=rbf"], "SyMIL by SGD needs the linear kernel"),
        (["--method=symil-primal", "--kernel=multi-rbf"], "linear kernel"),
        (["--predictions={}"], "an input"),
        (["--model={}"], "not a bag model"),
    ],
)
def test_a_failure_is_one_line(bags_file, capsys, options, message):
    assert run(bags_file, *(option.format(bags_file) for option in options)) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_labels_spelled_otherwise_are_matched_or_get_no_accuracy(tmp_path, capsys):
    (tmp_path / "t.csv").write_bytes(planted_csv(("-1", "+1")))
    assert run(tmp_path / "t.csv", "--folds=2", "-C100", "--lam=1", "--save", tmp_path / "m") == 0
    assert capsys.readouterr().out.startswith("24 bags")

    def applied(names, *options):
        (tmp_path / "new.csv").write_bytes(planted_csv(names, seed=1))
        assert run(tmp_path / "new.csv", "--model", tmp_path / "m", "--json", *options) == 0
        result = json.loads(capsys.readouterr().out)
        return result.get("accuracy"), " ".join(result["warnings"])

    assert applied(("-1.0", "1")) == (100, "")
    assert applied(("0", "1")) == (100, "Took the label '0' for the model's '-1'.")
    assert applied(("non-musk", "musk"))[0] == applied(("fox", "cat"), "--positive=cat")[0] == 100
    for names in [("fox", "cat"), ("1", "2")]:
        share, warning = applied(names)
        assert share is None and "--positive" in warning
    applied(("no", "yes"), "--predictions", tmp_path / "p.csv")
    assert {row["predicted"] for row in csv.DictReader((tmp_path / "p.csv").read_text().splitlines())} == {"-1", "1"}


def test_the_help_lists_every_method():
    assert bags.METHODS.split(", ") == list(METHODS)
