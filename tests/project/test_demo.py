"""The `tszoo` command, with real sampling."""

from importlib.metadata import entry_points

import matplotlib.image
import pytest

import tszoo as tz
from tszoo import demo
from tszoo.analytic.gaussian.normal_inverse_gamma import NormalInverseGamma
from tszoo.analytic.marginals.mixtures import InverseGammas


def test_the_command_checks_four_fits_and_saves_a_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (command,) = entry_points(group="console_scripts", name="tszoo")
    assert command.load()([]) == 0
    out = capsys.readouterr().out
    assert "first run compiles" in out
    for model in ["AR(1)", "AR(2)", "Sinusoid(period=12.0)", "TAR(2, delay=2)"]:
        assert f"== {model} on " in out
    for column in ["exact_mean", "ess_bulk", "r_hat", "PASSED: the draws agree"]:
        assert out.count(column) == 4
    assert out.count("NUTS on the fast form") == out.count("Audit against") == 4
    assert out.splitlines()[-1] == "PASSED: all 4 fits agree with their exact posteriors."
    assert [path.name for path in tmp_path.iterdir()] == ["tszoo-demo.png"]
    assert matplotlib.image.imread("tszoo-demo.png").std() > 0.1  # not blank


def test_a_wrong_exact_posterior_fails_the_command(tmp_path, monkeypatch, capsys):
    def too_large(self, weights):
        return InverseGammas(weights, self.shape, 1.05 * self.scale)

    monkeypatch.setattr(NormalInverseGamma, "variance", too_large)
    assert demo.main(["--figure", str(tmp_path / "wrong.svg")]) == 1
    out = capsys.readouterr().out
    assert out.count("v: its centre is off") == 3
    # The TAR's prior is not conjugate, so the fault misses it, and its pass hides nothing.
    assert out.splitlines()[-1] == (
        f"FAILED: 3 of 4 fits failed their check: AR(1), AR(2), {tz.Sinusoid(period=12)!r}"
    )
    assert "<svg" in (tmp_path / "wrong.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--figure", "absent/demo.png"], "cannot write"),
        (["--figure", "demo.txt"], "must end in .png"),
        (["--seed", "-1"], "0 or more"),
    ],
)
def test_bad_options_are_refused_before_sampling(argv, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        demo.main(argv)
    out, err = capsys.readouterr()
    assert message in err
    assert not out
