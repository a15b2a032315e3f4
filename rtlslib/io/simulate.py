"""A seeded, simulated building: the `demo` study, and a known truth for tests."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rtlslib.survey import Survey

_ROOM_WIDTH = 8.0  # metres between the walls that cross the floor
_SENSITIVITY = -92  # dBm
_WAVES = 48  # cosines in each smooth field


@dataclass(frozen=True)
class Building:
    """A row of rooms on each floor, with routers of which the first has two MACs.

    Signals follow a log-distance path loss. `noise` scales everything else: walls, shadowing
    that is smooth in space, the surveyor's body, fading from scan to scan, and dropouts.

    >>> Building().survey(spacing=4, scans=2)
    <Survey: 640 scans, 40 positions, 7 access_points, ... readings>
    """

    width: float = 40.0
    depth: float = 16.0
    floors: int = 1
    routers: int = 6  # on each floor
    noise: float = 1.0
    exponent: float = 2.6
    seed: int = 0

    @cached_property
    def access_points(self) -> pd.DataFrame:
        """Each MAC's true position, floor and `power` (dBm at one metre)."""
        generator = np.random.default_rng([self.seed, 0])
        count = self.routers * self.floors
        place = np.arange(count) % self.routers
        table = pd.DataFrame(
            {
                "x": (place + generator.uniform(0.2, 0.8, count)) / self.routers * self.width,
                "y": (place % 2 * 0.6 + generator.uniform(0.1, 0.3, count)) * self.depth,
                "floor": np.arange(count) // self.routers,
                "power": generator.uniform(-40, -34, count),
                "router": np.arange(count),
            }
        )
        names = [
            f"02:00:5e:{self.seed % 256:02x}:{n % 256:02x}:{n // 256:x}0" for n in range(count)
        ]
        twin = table.iloc[:1].assign(power=table["power"][0] - 6).set_axis([names[0][:-1] + "1"])
        return pd.concat([table.set_axis(names), twin]).rename_axis("ap").sort_index()

    def smooth_field(self, xy: np.ndarray, fields: int, scale: float, stream: int) -> np.ndarray:
        """Gaussian random fields of unit variance that change over about `scale` metres."""
        generator = np.random.default_rng([self.seed, stream])
        waves = generator.normal(0, 1 / scale, (2, _WAVES))
        mix = generator.normal(0, _WAVES**-0.5, (2 * _WAVES, fields))
        return np.hstack([np.cos(xy @ waves), np.sin(xy @ waves)]) @ mix

    def mean_signal(self, scans: pd.DataFrame) -> np.ndarray:
        """The expected dBm of each AP at each x, y, floor and heading."""
        aps, xy = self.access_points, scans[["x", "y"]].to_numpy()
        east, north = (aps[axis].to_numpy() - scans[[axis]].to_numpy() for axis in "xy")
        floors = np.abs(aps["floor"].to_numpy() - scans[["floor"]].to_numpy(float))
        direct = aps["power"].to_numpy() - 5 * self.exponent * np.log10(east**2 + north**2 + 1)
        walls = np.abs(aps["x"].to_numpy() // _ROOM_WIDTH - xy[:, :1] // _ROOM_WIDTH)
        bearing = np.arctan2(east, north) - np.radians(scans[["heading"]].to_numpy())
        body = (1 - np.cos(bearing)) / 2  # 1 with the AP behind the surveyor
        shadow = self.smooth_field(xy, aps["router"].max() + 1, 3.0, stream=1)[:, aps["router"]]
        return direct - 15 * floors + self.noise * (3 * shadow - 2.5 * walls - 5 * body)

    def measure(self, scans: pd.DataFrame, seed: int = 0) -> Survey:
        """One scan at each row's x, y, floor and heading (clockwise from north)."""
        generator = np.random.default_rng([self.seed, 2, seed])
        dbm = self.mean_signal(scans)
        dbm += generator.normal(0, 2.5 * self.noise, dbm.shape)
        heard = (dbm >= _SENSITIVITY) & (generator.random(dbm.shape) >= 0.05 * self.noise)
        scan, ap = np.nonzero(heard)
        readings = {
            "scan": scan,
            "ap": pd.Categorical.from_codes(ap, self.access_points.index),
            "dbm": dbm[heard].round(0 if self.noise >= 0.5 else 6),
            "frequency": 2412.0 + 25 * (ap % 3),
        }
        sites = self.access_points[["x", "y", "floor"]]
        return Survey(scans, pd.DataFrame(readings), sites, source={"format": "simulation"})

    def survey(self, spacing: float = 2.0, scans: int = 10, headings: int = 8) -> Survey:
        """A grid of points, with `scans` scans at each point and heading."""
        axes = {
            "floor": range(self.floors),
            "x": np.arange(spacing / 2, self.width, spacing),
            "y": np.arange(spacing / 2, self.depth, spacing),
            "heading": np.arange(headings) * 360 / headings,
        }
        grid = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
        return self._visit(grid, scans, "2026-03-02 08:00", seed=0)

    def visits(self, points: int = 60, scans: int = 10, seed: int = 1) -> Survey:
        """A later test set: random points, each facing one random way."""
        generator = np.random.default_rng([self.seed, 3, seed])
        places = {
            "floor": generator.integers(self.floors, size=points),
            "x": generator.uniform(1, self.width - 1, points).round(2),
            "y": generator.uniform(1, self.depth - 1, points).round(2),
            "heading": generator.uniform(0, 360, points).round(1),
        }
        return self._visit(pd.DataFrame(places), scans, "2026-03-09 08:00", seed)

    def _visit(self, places: pd.DataFrame, scans: int, start: str, seed: int) -> Survey:
        table = places.loc[places.index.repeat(scans)].reset_index(drop=True)
        time = pd.date_range(start, periods=len(table), freq="s", unit="ms")
        return self.measure(table.astype({"floor": "Int64"}).assign(time=time), seed)
