"""What turns the contents of an older model file into today's."""

from typing import Any

_GONE = {"excess", "neighbours", "heard"}  # parts of older radio maps


def upgrade(version: int, method: str, params: dict[str, Any], learnt: dict[str, Any]) -> None:
    """Change a file's parameters and learnt attributes in place."""
    if version < 3 and (places := learnt.get("cells_", learnt.get("places_"))) is not None:
        places = places.filter(["x", "y", "building", "floor", "room"])
        learnt["points_"] = places.dropna(axis=1, how="all").drop_duplicates()
    if version < 3 and method == "radiomap":
        _upgrade_map(learnt)
        _upgrade_choices(version, params, learnt)


def _upgrade_map(learnt: dict[str, Any]) -> None:
    """An older map had values at the surveyed points, and weights to carry them to the cells."""
    from rtlslib.models.radiomap.grid import reach

    old = learnt["map_"]
    chance, level, *harmonics = (
        old["interpolation"] @ table.T.tocsr()
        for table in (old["chance"], old["level"], *old["turning"])
    )
    learnt["map_"] = {name: old[name] for name in ("variance", "gain_variance", "vote")} | {
        "chance": chance.maximum(0).minimum(1),
        "level": level,
        "harmonics": harmonics,
        "correlation": old["correlation"].maximum(0),
        "gap": old["remoteness"],
    }
    learnt["tolerance_"] = 2.0 if "x" in learnt["cells_"] else 1.0
    cells = learnt["cells_"].reindex(columns=["x", "y"], fill_value=0).to_numpy(float)
    learnt["reach_"] = max(reach(cells, chance * level), 2 * learnt["step_"])


def _upgrade_choices(version: int, params: dict[str, Any], learnt: dict[str, Any]) -> None:
    from rtlslib.models.radiomap.maps import USUAL_NUGGET

    # An older radius grew as a power of a spread in metres, of a few steps, and a little with the
    # misfit. The multiples, measured on five surveys, give it the size that it had then.
    old, step = learnt["settings_"], learnt["step_"]
    scale = 0.37 * step**-0.25 / old["sharpness"] ** 0.6 if version == 1 else 0.57 * step**-0.32
    radius = scale * old["radius"] * max(1.05 - old["likeness"] / 0.7, 0.05) ** 0.12
    learnt["settings_"] = {"nugget": USUAL_NUGGET, "radius": radius, "similarity": old["likeness"]}
    if params["settings"]:
        params["settings"] = dict(learnt["settings_"])
    parts = (params["without"],) if isinstance(params["without"], str) else params["without"]
    params["without"] = tuple(part for part in parts if part not in _GONE)
