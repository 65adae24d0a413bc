"""Run sets of cases through the product, score and time them, and draw a contact sheet for each set.

    python benchmarks/quality.py CASES layered handheld real/books --out results

CASES holds <set>/<case>/blurry.*, and the scorer, score.py, lies beside it.
"""

import argparse
import csv
import json
import runpy
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import ndimage

from napari_depthdeblur import Motion, Settings, deblur, read_photo, read_scribbles, restore, write_photo
from napari_depthdeblur.io import filenames
from napari_depthdeblur.io.overview import compose_sheet, render_depth_panel, render_panel
from napari_depthdeblur.sample import shaken_motorcycle

# Each undoes itself.
TRANSFORMS = {
    "none": lambda image: image,
    "flip": lambda image: image[::-1],
    "mirror": lambda image: image[:, ::-1],
    "transpose": lambda image: image.swapaxes(0, 1),
}


def run_with_scribbles(case, photo, scribbles, settings):
    """the product, with the case's scribbles if it has any"""
    result = deblur(photo, scribbles, settings)
    return {
        filenames.RESTORED: result.restored,
        filenames.DEPTH: result.depth,
        filenames.LAYERS: result.layers,
    }


def run_without_scribbles(case, photo, scribbles, settings):
    """automatic layers"""
    result = deblur(photo, None, settings)
    return {filenames.RESTORED: result.restored, filenames.DEPTH: result.depth}


def create_depth_prior(case):
    """The true inverse depth, as a phone would give it: monotonically distorted, blurred and noisy."""
    nearness = read_photo(case / "nearness.png").image / 2**15
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=nearness.shape), 6)
    return ndimage.gaussian_filter(nearness**0.6, 2) + 0.02 * noise / noise.std()


def run_with_prior(case, photo, scribbles, settings):
    """no scribbles, but an inexact depth map"""
    result = deblur(photo, None, settings, depth_prior=create_depth_prior(case))
    return {filenames.RESTORED: result.restored, filenames.DEPTH: result.depth}


def run_flat(case, photo, scribbles, settings):
    """the product's motion, restored with one depth: that of the mean inverse depth"""
    result = deblur(photo, scribbles, settings)
    return {filenames.RESTORED: restore(photo, result.motion, float(1 / np.mean(1 / result.depth)), settings)}


def run_one_layer(case, photo, scribbles, settings):
    """everything scribbled as one layer, whose depth may still slope"""
    return {filenames.RESTORED: deblur(photo, np.ones(photo.shape[:2], np.uint8), settings).restored}


def run_with_truth(case, photo, scribbles, settings):
    """restored with the true motion and depth"""
    facts = read_facts(case)
    shift, pan, roll = (np.array(facts["path"][part], float) for part in ("shift", "pan", "roll"))
    gamma = 2.2 if facts["kind"] == "handheld" else 1.0
    motion = Motion(shift, pan, roll, np.full(len(roll), 1 / len(roll)), gamma=gamma)
    depth = 2**15 / read_photo(case / "nearness.png").image.clip(1).astype(np.float32)
    return {filenames.RESTORED: restore(photo, motion, depth, settings)}


MODES = {
    "scribbles": run_with_scribbles,
    "no-scribbles": run_without_scribbles,
    "prior": run_with_prior,
    "flat": run_flat,
    "one-layer": run_one_layer,
    "truth": run_with_truth,
}


def read_facts(case):
    return json.loads((case / "case.json").read_text()) if (case / "case.json").exists() else {}


def run_case(case, directory, options):
    """Write the case's maps into `directory`. Returns the seconds taken, and its row of the contact sheet."""
    photo, turn = read_photo(next(case.glob("blurry.*"))), TRANSFORMS[options.turn]
    scribbles_path = case / "scribbles.png"
    scribbles = turn(read_scribbles(scribbles_path, photo)) if scribbles_path.exists() else None
    start = time.perf_counter()
    maps = MODES[options.mode](case, replace(photo, image=turn(photo.image)), scribbles, options.settings)
    seconds = time.perf_counter() - start
    maps = {name: turn(image) for name, image in maps.items()}
    restored = maps.pop(filenames.RESTORED)
    maps["restored.tif" if restored.dtype.kind == "f" else filenames.RESTORED] = restored
    directory.mkdir(parents=True, exist_ok=True)
    for name in {filenames.DEPTH, filenames.LAYERS} - maps.keys():
        (directory / name).unlink(missing_ok=True)  # The scorer would take another mode's for ours.
    for name, image in maps.items():
        (directory / name).unlink(missing_ok=True)
        write_photo(directory / name, image)
    side = options.side or max(photo.shape)
    row = [
        (f"{case.name}: input", render_panel(photo.image, side)),
        ("ours", render_panel(restored, side)),
    ]
    row += [(peer.stem, render_panel(read_photo(peer).image, side)) for peer in sorted(case.glob("peer-*"))]
    if filenames.DEPTH in maps:
        row.append(("depth", render_depth_panel(maps[filenames.DEPTH], side)))
    return seconds, row


def run_set(name, cases, scorer, options):
    table, rows = [], []
    for case in cases:
        directory = options.out / name / case.name
        seconds, row = run_case(case, directory, options)
        scores = (scorer.score_case(directory, case) if read_facts(case) else {}) | {"seconds": seconds}
        print(f"  {case.name:20} {scorer.describe(scores)}", flush=True)
        table.append(scores)
        rows.append(row)
    means = {key: np.mean([scores[key] for scores in table]) for key in table[0]}
    if "gain" in means:
        means["worst-gain"] = min(scores["gain"] for scores in table)
    print(f"{name} ({len(cases)} cases): {scorer.describe(means)}")
    if peers := scorer.peer_psnrs(options.cases, name):
        print(f"    peers' psnr on the whole set: {scorer.describe(peers)}")
    compose_sheet(rows).save(options.out / f"{name}.jpg", quality=92, subsampling=0)
    return [{"set": name, "case": case.name} | scores for case, scores in zip(cases, table, strict=True)]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("sets", nargs="+", metavar="SET[/CASE]")
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    modes = "\n".join(f"{name}: {mode.__doc__}" for name, mode in MODES.items())
    parser.add_argument("--mode", choices=MODES, default="scribbles", help=modes)
    parser.add_argument(
        "--turn", choices=TRANSFORMS, default="none", help="turn each case, and its result back"
    )
    parser.add_argument("--side", type=int, default=480, help="of a sheet's panels; 0 shows them at 100%%")
    parser.add_argument(
        "--settings",
        type=lambda text: Settings(**json.loads(text)),
        default=Settings(),
        help="""as JSON: '{"strength": 2}'""",
    )
    options = parser.parse_args()
    if options.mode in ("truth", "prior") and options.turn != "none":
        parser.error("the truth is that of the case as it stands")
    options.chosen = {}
    for choice in options.sets:
        name, _, case = choice.partition("/")
        found = sorted(photo.parent for photo in options.cases.glob(f"{name}/{case or '*'}/blurry.*"))
        if not found:
            parser.error(f"no cases in {options.cases / choice}")
        if options.mode in ("truth", "prior") and not all("path" in read_facts(case) for case in found):
            parser.error(f"{choice} has no true motion")
        options.chosen.setdefault(name, []).extend(found)
    return options


def main():
    options = parse_arguments()
    scorer = SimpleNamespace(**runpy.run_path(str(options.cases.absolute().parent / "score.py")))
    deblur(shaken_motorcycle()[0][:128, :128], settings=Settings(blur_size=16))  # Compiles before any timing.
    table = [row for name, cases in options.chosen.items() for row in run_set(name, cases, scorer, options)]
    with (options.out / "scores.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in table for key in row))
        writer.writeheader()
        writer.writerows(table)


if __name__ == "__main__":
    main()
