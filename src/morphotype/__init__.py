"""From 3D scans of bodies or feet to decisions: faulty scans, body types, sizes and boundary cases."""

from importlib import import_module
from typing import Any

# Names are imported on first use, so that the command starts at once.
_PUBLIC = {
    "analyses.archetypal.estimators": ["Archetypes", "Archetypoids"],
    "geometry.cleaning": ["clean"],
    "geometry.registration.fitting": ["register"],
    "geometry.registration.template": ["bundled_template"],
    "geometry.foot.framing": ["frame_foot"],
    "geometry.body.measuring": ["measure_body"],
    "geometry.foot.measuring": ["measure_foot"],
    "io.landmarks.files": ["read_landmarks", "write_landmarks"],
    "spaces.currents.embedding": ["CurrentsEmbedding"],
    "spaces.currents.exact": ["currents_distance", "currents_inner_product", "paper_bandwidth"],
    "spaces.measurements": ["MeasurementFeatures"],
    "spaces.modes": ["PrincipalModes"],
    "spaces.procrustes.shapes": ["centroid_size", "exp_map", "log_map", "preshapes", "procrustes_distance"],
    "spaces.procrustes.tangent": ["TangentCoordinates", "procrustes_mean"],
    "analyses.charts": ["GradedChart"],
    "analyses.standards": ["ffit_shapes"],
    "analyses.discrimination": ["discrimination_curves"],
    "analyses.indices": ["discrimination_index"],
    "analyses.screening": ["LateSingletons"],
    "analyses.types": ["Morphotypes"],
    "api": ["avatars", "load", "run"],
    "errors": ["InputError", "MorphotypeError", "NothingUsableError", "SettingsError"],
    "geometry.body.framing": ["frame_body"],
    "geometry.scan": ["Scan", "read_scan"],
    "geometry.body.trunk": ["trunk_points"],
    "io.tables.reading": ["read_table"],
    "spaces.topology.estimators": ["PersistenceSilhouettes", "WassersteinDistances"],
    "spaces.topology.persistence": ["persistence_diagram"],
    "spaces.topology.representatives": ["homology_classes"],
    "spaces.topology.summaries": ["barcode", "landscapes", "silhouette"],
    "spaces.topology.wasserstein": ["wasserstein_matrix"],
    "report.plot": ["plot"],
    "study.study": ["Study"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
