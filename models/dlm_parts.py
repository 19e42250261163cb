"""A DLM's options, checked, and the parts that they stand for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tszoo.analytic.data.arguments import finite, whole
from tszoo.analytic.data.lags import is_many
from tszoo.analytic.data.regressors import Regressors
from tszoo.analytic.process.state_space import parts
from tszoo.analytic.process.state_space.parts import Discount, Part, Structure
from tszoo.models.dynamic import ANY_DISCOUNT, as_discount, unknown_range
from tszoo.models.seasons import checked_seasons, frozen, seasons

MAX_STATES = 100
MAX_STATIC = 40

type Options = Any
"""A `DLM`, which imports this module."""


def _names(option: str, value: Any) -> tuple[str, ...]:
    names = tuple(map(str, value)) if is_many(value) else (value,)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ValueError(f"{option} must be a name, or a list of different names, got {value!r}")
    return names


def checked(model: Options) -> dict[str, Any]:
    """The options as numbers and tuples."""
    found: dict[str, Any] = {
        name: _names(name, getattr(model, name)) for name in ("dynamic", "static")
    }
    found |= checked_seasons(model)
    if (model.F is None) != (model.G is None):
        raise ValueError("F and G must be given together")
    if model.G is not None:
        F, G = np.atleast_1d(finite("F", model.F).squeeze()), np.atleast_2d(finite("G", model.G))
        if F.ndim > 1 or G.shape != (len(F), len(F)):
            raise ValueError(
                f"F must be a vector and G a square matrix of its length, got shapes {F.shape} and "
                f"{G.shape}. For an F that changes with time, use x and dynamic="
            )
        found |= {"F": frozen(F), "G": frozen(G)}
    if isinstance(pairs := model.discount, Mapping):
        pairs = tuple(pairs.items())
    if isinstance(pairs, tuple) and all(isinstance(pair, tuple) for pair in pairs):
        each = ((str(name), as_discount(f"discount[{name!r}]", value)) for name, value in pairs)
        found["discount"] = tuple(each) or None
    elif pairs is not None:
        found["discount"] = as_discount("discount", pairs)
    return found


def variances(model: Options) -> dict[str, list[str]]:
    """For each part, the names that its variances have unless they are static or discounted."""
    trend = ["level"] * bool(model.trend) + ["slope"] * (model.trend in ("linear", "damped"))
    named = [*(name for name, *_ in seasons(model)), *model.dynamic]
    own = [f"own {i + 1}" for i in range(len(model.G or ()))]
    every = [("trend", trend), *((name, [name]) for name in named), ("own", own)]
    return {part: names for part, names in [*every, ("ar", ["ar"] * bool(model.ar))] if names}


def _parts(model: Options) -> list[Part]:
    """Before x is known, its dynamic columns are taken to come first."""
    columns = model.regressors or model.dynamic
    found = [parts.trend(model.trend)] if model.trend else []
    found += [parts.season(*each) for each in seasons(model)]
    found += [parts.coefficient(name, columns.index(name)) for name in model.dynamic]
    found += [parts.own(model.F, model.G)] if model.G else []
    found += [parts.autoregression(model.ar)] if model.ar else []
    if not found:
        raise ValueError(
            "this DLM has no states: give it a trend, a period, ar, dynamic, or F and G"
        )
    whole("the number of states", sum(len(part.states) for part in found), 1, MAX_STATES)
    others = [part for part in found if part.states[0].column is None]
    taken = {"noise", "variance", *(part.name for part in others)}
    taken |= {state.w or "" for part in others for state in part.states}
    if clash := taken & set(model.dynamic):
        raise ValueError(f"the column {min(clash)!r} has the name of another part; rename it")
    return found


class Group(NamedTuple):
    """The parts that share a discount: its value, or its label and its bounds."""

    parts: list[str]
    value: Any
    bounds: tuple[float, float] | None


def discounted(model: Options) -> list[Group]:
    """An AR part is stationary, and so keeps its variance."""
    names = [name for name in variances(model) if not (name == "ar" and model.ar)]

    def group(some: list[str], value: Any, label: str) -> Group:
        bounds = unknown_range(value, ANY_DISCOUNT)
        return Group(some, label if bounds else value, bounds)

    if model.discount is None:
        return []
    if not names:
        raise ValueError("an AR part keeps its variance, so there is nothing to discount")
    if not isinstance(model.discount, tuple):
        return [group(names, model.discount, "discount")]
    given = dict(model.discount)
    if wrong := given.keys() - {*names}:
        raise ValueError(f"discount names {min(wrong)!r}, but the parts are {', '.join(names)}")
    return [group([name], given[name], f"discount[{name}]") for name in names if name in given]


def structure(model: Options) -> Structure:
    every, groups = _parts(model), discounted(model)
    held = {name for group in groups for name in group.parts}
    free = [
        s.w for part in every if part.name not in held for s in part.states if s.w and s.diffuse
    ]
    if wrong := set(model.static) - set(free):
        raise ValueError(
            f"static names {min(wrong)!r}, but the variances that may be zero are "
            f"{', '.join(dict.fromkeys(free)) or 'none, under this discount'}"
        )
    owners = [part.name for part in every for _ in part.states]
    spans = [[i for i, owner in enumerate(owners) if owner in group.parts] for group in groups]
    return Structure(
        [
            part.without([s.w for s in part.states] if part.name in held else model.static)
            for part in every
        ],
        [Discount(range(span[0], span[-1] + 1), group.value) for span, group in zip(spans, groups)],
        ranges={group.value: group.bounds for group in groups if group.bounds},
    )


def columns(model: Options, x: Regressors | None) -> dict[str, Any]:
    """The options that x settles. A categorical column that is dynamic stands for its dummies."""
    names, dynamic = () if x is None else x.names, []
    for name in model.dynamic:
        levels = x.levels.get(name, ()) if x else ()
        own = [each for each in names if each == name or each in (f"{name}={v}" for v in levels)]
        if not own:
            has = f"x's columns are {', '.join(names)}" if names else "no x was given"
            raise ValueError(f"dynamic names {name!r}, but {has}")
        dynamic += own
    whole("the number of static regressors", len(names) - len(dynamic), 0, MAX_STATIC)
    return {"regressors": names or None, "dynamic": tuple(dynamic)}
