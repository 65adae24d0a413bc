"""Train one of the package's models on a directory of sharp photos, and write its weight file."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from . import blur_length, boundaries, edges, restoration, shake, static_content
from .optimization import train_network
from .photos import list_photos, load_scenes

RECIPES = {
    "blur_length": blur_length.RECIPE,
    "static_content": static_content.RECIPE,
    "edges": edges.RECIPE,
    "boundaries": boundaries.RECIPE,
    "restoration": restoration.RECIPE,
}


def parse_count(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {text}")
    return int(text)


def create_parser():
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("model", choices=[*RECIPES, "shake"])
    add("photo_directory", type=Path)
    add("output_directory", type=Path)
    add("--steps", type=parse_count, required=True, help="optimizer steps; for shake, their maximum")
    add("--seed", type=int, default=0)
    add("--examples", type=parse_count, help="number of simulated photos (default: the model's own)")
    add("--batch-size", type=parse_count, help="networks only (default: the model's own)")
    add("--workers", type=int, default=0, help="networks only: processes that simulate examples")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="a PyTorch device")
    add("--initial-weights", type=Path, help="networks only: an ONNX file to start from")
    add("--shaken", type=Path, help="shake only: a directory of photos with camera shake")
    add("--unshaken", type=Path, help="shake only: a directory of photos without camera shake")
    return parser


def main(argv=None):
    """Return the trained network, or None for the shake model."""
    parser = create_parser()
    options = parser.parse_args(argv)
    if options.initial_weights and (options.model == "shake" or not options.initial_weights.is_file()):
        parser.error(f"--initial-weights needs a network and an existing file, got {options.initial_weights}")
    if (options.shaken or options.unshaken) and options.model != "shake":
        parser.error(f"--shaken and --unshaken apply only to shake, not to {options.model}")
    rng = np.random.default_rng(options.seed)
    try:
        paths, shaken, unshaken = (
            list_photos(directory) if directory else []
            for directory in (options.photo_directory, options.shaken, options.unshaken)
        )
        scenes = None if options.model == "shake" else load_scenes(paths, rng)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    options.output_directory.mkdir(parents=True, exist_ok=True)
    output_stem = options.output_directory / options.model
    if options.model == "shake":
        examples = shake.create_examples(
            paths, shaken, unshaken, options.examples or shake.EXAMPLE_COUNT, rng
        )
        shake.write_model(shake.fit_model(*examples, options.steps), output_stem.with_suffix(".json"))
        return None
    recipe = RECIPES[options.model]
    recipe = replace(
        recipe,
        steps_per_example=options.steps / options.examples if options.examples else recipe.steps_per_example,
        batch_size=options.batch_size or recipe.batch_size,
    )
    return train_network(
        recipe,
        scenes,
        output_stem.with_suffix(".onnx"),
        seed=options.seed,
        step_count=options.steps,
        initial_weights=options.initial_weights,
        device=options.device,
        worker_count=options.workers,
    )
