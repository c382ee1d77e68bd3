"""A simulated patient: two examinations of one oesophagus, and the case folder that holds them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from evm_adapters.phantom.barrett import APPEARANCES, Barrett
from evm_adapters.phantom.camera import EDGE, Camera, plan_path
from evm_adapters.phantom.film import FPS, Film, Truth
from evm_adapters.phantom.layout import CLUSTER_RADIUS, SPACING, Layout, plan_places, plan_stops
from evm_adapters.phantom.oesophagus import GRID, Oesophagus
from evm_adapters.phantom.polyps import LARGEST, Polyp
from evm_adapters.phantom.render import USUAL_OPTICS, Optics, Renderer
from evm_adapters.phantom.scope import Scope
from evm_adapters.phantom.screen import Screen, Shape
from evm_adapters.phantom.spoiling import plan_labels
from evm_adapters.phantom.tissue import USUAL, Light, Mucosa, Tissue
from evm_adapters.phantom.tube import Tube
from evm_adapters.video.encoding import write_video
from evm_platform.base.progress import Progress, silent
from evm_platform.base.records import Record
from evm_platform.base.tables import write_table

RESECTED_RADIUS = 0.5
HEALED_RADIUS = 0.33
SOFTEST_FOCUS = 0.004
WALL_BEYOND_SITES = 6.0
JUNCTION_BEYOND_SITES = 2.6
# Each part draws from its own stream of random numbers, so that one option changes one thing.
PLACES, TISSUE, CHANGE, DIAGNOSTIC, FIRST_RUN, SURVEILLANCE, MUCOSA, POLYPS, DECOYS = range(9)


class Phantom(Record):
    seed: int = Field(default=1, ge=0, description="The patient: another seed is another oesophagus.")
    frames: int = Field(default=300, ge=2, description="In each examination, at 25 a second. Allow 40 for a site.")
    sites: int = Field(default=3, ge=1, le=20)
    size: tuple[int, int] = Field(default=(640, 480), description="Width and height; even numbers.")
    shape: Shape = "octagon"
    panel: bool = Field(default=True, description="Device text on the left, with the field off centre.")
    spoilt: float = Field(default=0.2, ge=0, le=1, description="The share of frames that are spoilt.")
    probes: int = Field(default=0, ge=0, description="A probe covers the marked points of this many sites.")
    barrett: bool = Field(default=False, description="Sites lie by the borders of tongues, on a wall that deforms.")
    acetic: bool = Field(default=False, description="Acetic acid has whitened the tongues in the later examination.")
    light: Light = "white"
    later_light: Light | None = Field(default=None, description="The light of the later examination, if another.")
    balance: tuple[float, float, float] = Field(default=(1, 1, 1), description="Later gains of red, green and blue.")
    turn: float = Field(default=0, description="Degrees by which the scope is turned in the later examination.")
    change: float = Field(default=0.1, ge=0, le=1, description="The share of the detail that is new by then.")
    resected: bool = Field(default=False, description="The sites are scars by then, and the case has a first run.")
    healed: bool = Field(default=False, description="The sites are small scars by then, and there is no first run.")
    soft: float = Field(default=0, ge=0, le=1, description="How far the mucosa's pattern fades and the focus softens.")
    varied: bool = Field(default=False, description="The seed also sets the mucosa's colour and vessel density.")
    polyps: bool = Field(default=False, description="Each site is a raised lesion.")
    decoys: int = Field(default=0, ge=0, le=20, description="Further polyps, which are no sites.")
    layout: Layout = Field(default="line", description="Sites lie one by one, or in fours: in a ring or a cluster.")
    distance: float = Field(default=1, ge=0.5, le=2, description="How far from a site the scope stops; 1 is usual.")
    later_distance: float | None = Field(default=None, ge=0.5, le=2, description="The later distance, if another.")
    scope: Scope = Scope()
    later_scope: Scope | None = Field(default=None, description="The scope of the later examination, if another.")
    later_shape: Shape | None = Field(default=None, description="The shape of the later field, if another.")

    @model_validator(mode="after")
    def _has_one_kind_of_scar(self) -> Self:
        if self.resected and self.healed:
            raise ValueError("A case is either resected or healed. Choose one.")
        return self

    @model_validator(mode="after")
    def _has_tongues_to_whiten(self) -> Self:
        if self.acetic and not self.barrett:
            raise ValueError("Acetic acid acts on Barrett's mucosa. Set barrett=True as well.")
        return self

    @cached_property
    def diagnostic(self) -> Film:
        return self._film(DIAGNOSTIC, self._tissue)

    @cached_property
    def first_run(self) -> Film:
        """An earlier pass of the later examination."""
        return self._film(FIRST_RUN, self._later_tissue)

    @cached_property
    def surveillance(self) -> Film:
        return self._film(SURVEILLANCE, self._later_tissue)

    def write(self, folder: Path, progress: Progress = silent) -> Path:
        """Write the videos with their marks, truth and quality labels, and return the folder."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "case.toml").write_text("simulated = true\n", encoding="utf-8")
        films = [
            (self.diagnostic, "diagnostic", "diagnostic-truth.csv", "sites.csv"),
            (self.surveillance, "surveillance", "truth.csv", None),
        ]
        if self.resected:
            films.append((self.first_run, "first-run", "first-run-truth.csv", "first-run-sites.csv"))
        for film, name, truth, sites in films:
            write_video(folder / f"{name}.mp4", _timed(film, progress), FPS)
            write_table(folder / f"{name}-quality.csv", ["frame", "label"], enumerate(film.labels, 1))
            write_table(folder / truth, Truth._fields, film.truth)
            if sites:
                marks = [(mark.site, mark.frame, mark.x, mark.y) for mark in film.marks]
                write_table(folder / sites, ["site", "frame", "x", "y"], marks)
        return folder

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def _places(self) -> np.ndarray:
        return plan_places(self._random(PLACES), self.sites, self.layout)

    @cached_property
    def _sites(self) -> dict[str, tuple[float, float]]:
        return {f"site-{number}": (angle, depth) for number, (angle, depth) in enumerate(self._places.tolist(), 1)}

    @cached_property
    def _lesions(self) -> dict[str, Polyp]:
        if not self.polyps:
            return {}
        random = self._random(POLYPS)
        largest = 0.6 * CLUSTER_RADIUS if self.layout == "cluster" else LARGEST
        return {name: Polyp.grow(random, place, self._tissue.mucosa, largest) for name, place in self._sites.items()}

    @cached_property
    def _decoys(self) -> dict[str, Polyp]:
        """Each lies half a spacing before a site, on the other side of the tube."""
        random, decoys = self._random(DECOYS), {}
        for number, (angle, depth) in enumerate(np.resize(self._places, (self.decoys, 2)).tolist(), 1):
            place = angle + np.pi + random.uniform(-1.5, 1.5), depth - SPACING / 2
            decoys[f"decoy-{number}"] = Polyp.grow(random, place, self._tissue.mucosa, LARGEST)
        return decoys

    @cached_property
    def _tissue(self) -> Tissue:
        mucosa = Mucosa.of_any_patient(self._random(MUCOSA)) if self.varied else USUAL
        length = self._places[:, 1].max() + WALL_BEYOND_SITES
        mucosa = replace(mucosa, pattern=1 - 0.9 * self.soft)
        if self.barrett:
            return Barrett.round_sites(self._random(TISSUE), length, mucosa, self._places)
        return Tissue.grow(self._random(TISSUE), length, mucosa)

    @property
    def _scar_radius(self) -> float:
        return RESECTED_RADIUS if self.resected else HEALED_RADIUS if self.healed else 0

    @cached_property
    def _later_tissue(self) -> Tissue:
        random = self._random(CHANGE)
        tissue = self._tissue.changed(random, self.change)
        if isinstance(tissue, Barrett):
            tissue = replace(tissue, acetic=self.acetic)
        return tissue.scarred(random, self._places, self._scar_radius) if self._scar_radius else tissue

    def _tube(self, time: float) -> Tube:
        if self.barrett:
            return Oesophagus(self.seed % 100, time, junction=float(self._places[:, 1].max()) + JUNCTION_BEYOND_SITES)
        return Tube(self.seed % 100, time)

    def _optics(self, light: Light, distance: float) -> Optics:
        """Close to Barrett's mucosa, the scope is in near focus."""
        if self.barrett:
            return Optics(GRID, APPEARANCES[light].shadows, focus=2.2 * min(distance, 1) ** 1.5)
        return USUAL_OPTICS

    def _film(self, stream: int, tissue: Tissue) -> Film:
        random = self._random(stream)
        later = stream != DIAGNOSTIC
        light, shape, scope, distance = self.light, self.shape, self.scope, self.distance
        if later:
            light, shape = self.later_light or light, self.later_shape or shape
            scope, distance = self.later_scope or scope, self.later_distance or distance
        balance, turn = (self.balance, self.turn) if later else ((1, 1, 1), 0)
        polyps = self._decoys if later and self._scar_radius else self._lesions | self._decoys

        girths = [polyps[site].radius if site in polyps else 0 for site in self._sites]
        stops = plan_stops(self._places, girths, self.layout, distance)
        times = np.arange(self.frames) / FPS
        cameras, arrivals = plan_path(random, stops, times, distance, turn, withdrawing=not later)
        start, seed = random.uniform(0, 100), int(random.integers(2**31))
        texture = tissue.texture(random, light, balance)
        labels = plan_labels(random, self.frames, self.spoilt, arrivals)
        skins = [(polyp, polyp.skin.texture(random, light, balance)) for polyp in polyps.values()]
        screen = Screen(self.size, shape, self.panel)
        tubes = [self._tube(start + index / FPS) for index in range(self.frames)]
        cameras = [
            Camera(tube.carry(camera.position), tube.carry(camera.target), camera.roll, EDGE / scope.zoom)
            for tube, camera in zip(tubes, cameras, strict=True)
        ]
        return Film(
            seed=seed,
            caption=f"PHANTOM {self.seed}",
            screen=screen,
            scope=scope.model_copy(update={"blur": np.hypot(scope.blur, SOFTEST_FOCUS * self.soft)}),
            renderer=Renderer(texture, screen.field_size, skins, self._optics(light, distance)),
            tubes=tubes,
            cameras=cameras,
            labels=labels,
            places=self._sites,
            polyps=polyps,
            stops=dict(zip(self._sites, arrivals, strict=True)),
            probed=[] if stream == SURVEILLANCE else list(self._sites)[: self.probes],
        )


def _timed(film: Film, progress: Progress) -> Iterator[tuple[float, np.ndarray]]:
    for index, frame in enumerate(film):
        progress("Simulating an examination", index + 1, len(film))
        yield index / FPS, frame
