"""AR, the sinusoid and their theory against R and quadrature."""

import numpy as np
import pytest

import tszoo as tz
from tests.common import REFERENCES, close, overwhelming, references, regressors, series
from tszoo.priors import Conjugate, HalfNormal, Independent


def model_of(case, **options):
    spec = case["spec"]
    if "frequency" in spec:
        return tz.Sinusoid(spec["frequency"], intercept=spec["intercept"], **options)
    if "p" in spec:
        return tz.AR(spec["p"], intercept=spec["intercept"], **options)
    return tz.Regression(**options)


def labels_of(terms):
    kinds = {"lag": "phi", "cos": "a", "sin": "b"}
    return [
        term
        if term == "intercept"
        else f"{kinds[term[:3]]}[{term[3:]}]"
        if term[:3] in kinds
        else f"beta[{term}]"
        for term in terms
    ]


@references("ar_cls", "harmonic", "ols")
def test_least_squares_and_reference_intervals_match_lm(case):
    model, want = model_of(case), case["values"]
    data = series(case), regressors(case) if case["kind"] == "ols" else None
    labels, mle, summary = labels_of(want["terms"]), model.mle(*data), model.exact(*data).summary()
    close(mle.params[labels], want["coef"])
    close(mle.se[labels], want["se"])
    close([mle.n, mle.params["v"], mle.loglik], [want["n"], want["sigma2_ml"], want["loglik"]])
    close(summary.loc[labels, "mean"], want["coef"])
    close(summary.loc[labels, "2.5%"], want["ci95_lower"])
    close(summary.loc[labels, "97.5%"], want["ci95_upper"])
    close(summary.loc["v", ["2.5%", "97.5%"]], want["v_ci95"])


@references("ar_cls")
def test_roots_and_mean(case):
    want, mle = case["values"], model_of(case).mle(series(case))
    roots = tz.analytic.roots(mle.params.filter(like="phi"))
    for column, values in want["reciprocal_roots"].items():
        close(roots[column], values, atol=1e-10)
    if "implied_mean" in want:
        close(mle.params["mean"], want["implied_mean"])


@references("harmonic")
def test_amplitude_and_phase(case):
    waves = tz.fit(model_of(case), series(case), method="exact", seed=1).waves()
    for name in ("amplitude", "phase"):
        assert (waves[f"{name} 2.5%"] < case["values"][name]).all()
        assert (waves[f"{name} 97.5%"] > case["values"][name]).all()


@references("reference_prior")
def test_reference_posterior(case):
    model, y, want = model_of(case), series(case), case["values"]
    posterior, modes = model.exact(y), model.map(y)
    joint, summary = posterior.coefficients(), posterior.summary()
    close(joint.loc, want["coef"])
    close(joint.shape, want["t_scale_matrix"])
    close([joint.df, posterior.log_evidence], [want["df"], want["log_marginal_improper"]])
    close(summary["sd"][:-1], want["sd"])
    close(summary.loc["v", "mean"], want["v_mean"])
    close(modes.loc["v"], [want["v_joint_mode"], want["v_marginal_mode"]])
    if printed := case.get("printed"):
        found = {"coef": modes["joint"][:-1], "v_joint_mode": modes.loc["v", "joint"]}
        found["v_mle"] = model.mle(y).params["v"]
        for name, value in printed.items():
            close(found[name], value, rtol=0, atol=5e-9)


@overwhelming
@references("conjugate")
def test_conjugate_posterior(case):
    spec, values = case["spec"], case["values"]
    for want in [values["as_written"], values["as_coded"]] if "as_coded" in values else [values]:
        model = model_of(case, prior=Conjugate(spec["m0"], spec["c0"], want["n0"], want["d0"]))
        posterior = model.exact(series(case))
        updated, summary = posterior.as_prior(), posterior.summary()
        close(updated.m0, want["m"])
        close(updated.C0, want["C"])
        close([updated.n0, updated.d0], [want["n_star"], want["d_star"]])
        close(posterior.log_evidence, want["log_marginal"])
        close(summary.iloc[:-1, 1:].T, [want["sd"], want["ci95_lower"], want["ci95_upper"]])
        close(summary.loc["v", "mean"], want["v_mean"])
        close(posterior.modes().loc["v"], [want["v_joint_mode"], want["v_marginal_mode"]])
        close(posterior.em().iloc[-1], want["v_marginal_mode"])
    for name, value in case.get("printed", {}).items():  # these follow `as_coded`
        close({"m": updated.m0, "v_mean": summary.loc["v", "mean"]}[name], value, 0, 5e-9)


def test_em_iterates():
    y = series(REFERENCES["seed_ar1_conjugate"])
    path = tz.AR(1, intercept=False, prior=Conjugate(0, 1, 2, 2)).exact(y).em(start=5)
    close(path[1], (238.47 + 5) / (201 + 3), 1e-4)
    close(path[7], 1.174738, 1e-6)
    assert path.is_monotonic_decreasing


@references("quadrature_posterior")
def test_independent_priors(case):
    want, model = case["values"], tz.AR(1, prior=Independent(0, 1, HalfNormal(1)))
    posterior = model.exact(series(case))
    for i, label in enumerate(["intercept", "phi[1]"]):
        marginal = posterior.marginal(label)
        close([marginal.mean(), marginal.std()], [want["mean"][i], want["sd"][i]], 1e-7)
        close(marginal.ppf(want["probs"]), want["quantiles"][i], 0, 3e-6)
    v = posterior.marginal("v")
    close(np.sqrt(v.ppf(want["probs"])), want["quantiles"][2], 0, 3e-6)
    close(v.mean(), want["mean"][2] ** 2 + want["sd"][2] ** 2, 1e-7)
    fit = tz.fit(model, series(case), method="exact", seed=1)
    close(fit.prob_nonstationary(), want["prob_phi_above_1"], 1e-4)


@references("ar_ml")
def test_exact_likelihood_matches_arima(case):
    want, spec = case["values"], case["spec"]
    mle = tz.AR(spec["p"], intercept=spec["mean"], likelihood="exact").mle(series(case))
    close(mle.params.filter(like="phi"), want["ar"], 0, 1e-5)
    close(mle.se.filter(like="phi"), want["ar_se"], 0.01)
    close([mle.loglik, mle.aic / 2, mle.n], [want["loglik"], want["aic"] / 2, want["n"]], 0, 1e-7)
    close(mle.bic - mle.aic, (spec["p"] + spec["mean"] + 1) * (np.log(want["n"]) - 2))
    close(mle.params["v"], want["sigma2"], 1e-5)
    if spec["mean"]:
        close(mle.params["mean"], want["mean"], 0, 1e-4 * want["mean_se"])
        close(mle.se["mean"], want["mean_se"], 0.01)
        close(mle.params["intercept"], want["implied_intercept"], 0, 1e-4 * mle.se["intercept"])


def test_the_published_arima_fit():
    mle = tz.AR(1, likelihood="exact").mle(tz.datasets.load("simulated_ar1"))
    found = mle.params["phi[1]"], mle.params["mean"], mle.params["v"], mle.loglik
    assert list(map(round, found, [3, 2, 2, 0])) == [0.641, -0.17, 1.18, -301]


@references("ar1_closed_form")
def test_ar1_estimators(case):
    want, y = case["values"], series(case)[: case["spec"]["first_rows"]]
    mle = tz.AR(1, intercept=False, likelihood="exact").mle(y)
    close([*mle.params, mle.loglik], [want["phi"], want["sigma2"], want["loglik"]], 1e-6)
    close(tz.AR(1, intercept=False).mle(y).params["phi[1]"], want["conditional_phi"])
    close(tz.analytic.ar1_map(y, 1.0), want["conditional_phi"])
    for v, phi in zip(*want["map_known_v"].values()):
        close(tz.analytic.ar1_map(y, v, "exact"), phi)
        close(tz.analytic.ar1_map([*y, np.nan], v, "exact"), phi, 1e-6)


def test_the_conditional_map_is_clipped():
    assert tz.analytic.ar1_map([1, 2, 4.1, 8], 1.0) == 1


@references("acf")
def test_sample_acf(case):
    y, lags, want = series(case), case["spec"]["max_lag"], case["values"]
    close(tz.analytic.sample_acf(y, lags), want["acf"])
    close(tz.analytic.sample_pacf(y, lags), want["pacf"])
    close(tz.analytic.sample_autocovariance(y)[0], want["gamma0"])


@references("arma_acf")
def test_theoretical_acf(case):
    spec, want = case["spec"], case["values"]
    arguments, ma = (spec["ar"], spec["max_lag"]), spec["ma"]
    close(tz.analytic.acf(*arguments, ma=ma), want["acf"])
    close(tz.analytic.pacf(*arguments, ma=ma), want["pacf"])
    close(tz.analytic.psi_weights(*arguments, ma=ma)[1:], want["psi"])
    close(tz.analytic.autocovariance(*arguments, ma=ma, v=2)[0], 2 * want["gamma0"])
    spectrum = tz.analytic.spectrum(spec["ar"], np.arange(4096) / 4096, ma=ma)
    close(np.fft.ifft(spectrum).real[: spec["max_lag"] + 1] / want["gamma0"], want["acf"])


@references("periodogram")
def test_periodogram(case):
    top = tz.analytic.periodogram(series(case)).nlargest(case["spec"]["top"])
    close(top.index, case["values"]["frequency"])
    close(top, case["values"]["ordinate"])


@pytest.mark.parametrize(
    "name", ["seed42_sinusoid_free", "seed0_sinusoid_free", "soi_free", "star_free_one"]
)
def test_estimated_frequency(name):
    case = REFERENCES[name]
    want, model = case["values"], tz.Sinusoid(ar=0, intercept=case["spec"]["intercept"])
    mle = model.mle(series(case))
    close(mle.params["frequency"], want["frequency"][0], 1e-7)
    close(mle.params[labels_of(want["terms"])], want["coef"], 1e-5, 1e-6)
    close(mle.loglik, want["loglik"])
    frequency = model.exact(series(case)).marginal("frequency")
    close(frequency.mode(), want["frequency"][0], 0, 0.05 * frequency.std())
    close(mle.se["frequency"], frequency.std(), 0.15)
