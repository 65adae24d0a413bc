"""The training commands run, and the package's inference agrees with PyTorch on the files that they write."""
# ruff: noqa: E402

import json
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch", reason="needs `uv sync --group training`")

from napari_depthdeblur.motion.edge_prediction import deconvolve_patches, predict_edges
from napari_depthdeblur.networks import inference
from napari_depthdeblur.segmentation.boundary_refinement import create_mixing_matrix
from training import edges, restoration, shake
from training.command import RECIPES, main
from training.episodes import Episode
from training.examples import ReplayBuffer
from training.export import load_weights
from training.imaging import SAMPLE_SIZE, filter_gaussian
from training.optimization import orthogonalize
from training.photos import list_photos, load_scenes

pytestmark = pytest.mark.xdist_group("training")  # The module's fixtures are then created once.

SHIPPED_DIRECTORY = files("napari_depthdeblur.networks")


@pytest.fixture(scope="module")
def photo_directory(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for index in range(2):
        blocks = Image.fromarray(rng.integers(256, size=(24, 24, 3), dtype=np.uint8))
        blocks.resize((360 + 900 * index, 360), Image.Resampling.NEAREST).save(directory / f"{index}.png")
    return directory


@pytest.fixture(scope="module")
def scenes(photo_directory):
    return load_scenes(list_photos(photo_directory), np.random.default_rng(0))


def run_training(name, photo_directory, output_directory, *options):
    arguments = [name, photo_directory, output_directory, "--steps", 2, "--examples", 2, "--device", "cpu"]
    return main(list(map(str, [*arguments, *options])))


def load_shipped_network(name):
    load_weights(network := RECIPES[name].create_network(), SHIPPED_DIRECTORY / f"{name}.onnx")
    return network.requires_grad_(False)


def assert_inference_matches(network, name):
    """On a batch size and an image shape that differ from those of the export."""
    inputs = {"features": torch.randn(2, network.input_count, 32, 96)}
    if network.is_layered:
        inputs["mixing"] = torch.from_numpy(create_mixing_matrix(2)).float()
    outputs = inference.run_network(name, **{key: tensor.numpy() for key, tensor in inputs.items()})
    for output, expected in zip(outputs, network(**inputs), strict=True):
        np.testing.assert_allclose(output, expected.detach(), atol=1e-4 * expected.abs().max().item())


def test_every_shipped_weight_file_has_a_recipe():
    names = {path.name for path in SHIPPED_DIRECTORY.iterdir() if path.name.endswith((".onnx", ".json"))}
    assert names == {f"{name}.onnx" for name in RECIPES} | {"shake.json"}


@pytest.mark.parametrize("name", RECIPES)
def test_trained_network_matches_its_export(name, photo_directory, tmp_path, monkeypatch):
    network = run_training(name, photo_directory, tmp_path, "--seed", 1)
    torch.manual_seed(1)
    for trained, initial in zip(
        network.parameters(), RECIPES[name].create_network().parameters(), strict=True
    ):
        assert 0 < (trained - initial).abs().max() < 0.01
    assert [path.name for path in tmp_path.iterdir()] == [f"{name}.onnx"]
    monkeypatch.setattr(inference, "WEIGHT_DIRECTORY", tmp_path)
    assert_inference_matches(network, name)


@pytest.mark.parametrize("name", RECIPES)
def test_architecture_matches_shipped_weights(name):
    assert_inference_matches(load_shipped_network(name), name)


def test_seed_determines_weights(photo_directory, tmp_path):
    contents = []
    for seed in (0, 0, 1):
        run_training("static_content", photo_directory, tmp_path, "--seed", seed)
        contents.append((tmp_path / "static_content.onnx").read_bytes())
    assert contents[0] == contents[1] != contents[2]


def test_static_content_starts_from_blur_length_weights(photo_directory, tmp_path):
    path = SHIPPED_DIRECTORY / "blur_length.onnx"
    network = run_training("static_content", photo_directory, tmp_path, "--initial-weights", path)
    expected = load_shipped_network("blur_length")
    torch.testing.assert_close(network.stem.weight, expected.stem.weight, atol=1e-3, rtol=0)
    torch.testing.assert_close(network.head.weight[:1], expected.head.weight, atol=1e-3, rtol=0)
    with pytest.raises(ValueError, match="do not match"):
        load_weights(RECIPES["edges"].create_network(), path)


def test_workers_do_not_change_the_weights(photo_directory, tmp_path):
    contents = []
    for worker_count in (0, 1):
        run_training("blur_length", photo_directory, tmp_path, "--workers", worker_count)
        contents.append((tmp_path / "blur_length.onnx").read_bytes())
    assert contents[0] == contents[1]


def test_orthogonalization_equalizes_singular_values():
    matrices = torch.randn(2, 16, 40, generator=torch.manual_seed(0)) * torch.logspace(0, -1.5, 16)[:, None]
    singular_values = torch.linalg.svdvals(orthogonalize(matrices))
    assert singular_values.min() > 0.6 and singular_values.max() < 1.3


def test_decode_edges_matches_package(scenes):
    patches = Episode(np.random.default_rng(0), scenes).patches
    latents = deconvolve_patches(patches, np.ones_like(patches.spectra))
    outputs = load_shipped_network("edges")(torch.from_numpy(latents.features))[0]
    for actual, expected in zip(
        edges.decode_edges(outputs, patches, latents), predict_edges(patches, latents), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_align_target_removes_translation():
    image = 0.5 + filter_gaussian(np.random.default_rng(0).normal(size=(1, SAMPLE_SIZE, SAMPLE_SIZE)), 2)
    aligned = restoration.align_target(np.roll(image, (1, -2), (1, 2)), image)
    np.testing.assert_allclose(aligned[:, 4:-4, 4:-4], image[:, 4:-4, 4:-4], atol=1e-4)


def test_crops_of_both_resolutions_stay_aligned():
    buffer = ReplayBuffer(np.random.default_rng(0), 2, 16)
    half = torch.rand(SAMPLE_SIZE // 2, SAMPLE_SIZE // 2)
    buffer.examples.append({"half": half, "full": half.repeat_interleave(2, 0).repeat_interleave(2, 1)})
    batch = buffer.sample_batch(96)
    assert batch["full"].shape == (16, 96, 96)
    assert torch.equal(batch["full"][:, ::2, ::2], batch["half"])


def test_shake_model_has_shipped_format(photo_directory, tmp_path, capsys):
    (unshaken_directory := tmp_path / "unshaken").mkdir()
    Image.open(photo_directory / "0.png").crop((0, 0, 128, 128)).save(unshaken_directory / "sharp.png")
    run_training("shake", photo_directory, tmp_path, "--unshaken", unshaken_directory)
    model, expected = (
        json.loads((path / "shake.json").read_text()) for path in (tmp_path, SHIPPED_DIRECTORY)
    )
    assert model.keys() == expected.keys() and len(model["weights"]) == len(expected["weights"])
    assert "of 3 training examples" in capsys.readouterr().out


def test_shake_fit_recovers_coefficients():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(5000, 3))
    labels = features @ [2, 0, -1] + 0.5 + rng.logistic(size=5000) > 0
    model = shake.fit_model(features, labels, np.ones(5000), 100)
    assert [*model["weights"], model["bias"]] == pytest.approx([2, 0, -1, 0.5], abs=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", "0"], "must be at least 1"),
        (["--shaken", "."], "apply only to shake"),
        (["--initial-weights", "missing.onnx"], "existing file"),
        ([], "contains no file"),
    ],
)
def test_invalid_arguments_are_rejected(options, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_training("edges", tmp_path, tmp_path / "weights", *options)
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
