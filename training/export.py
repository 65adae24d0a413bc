"""Between PyTorch and ONNX. A file's outputs are in the order in which its network returns them."""

import copy
import warnings

import onnx
import torch


def create_inputs(network):
    inputs = {"features": torch.zeros(3, network.input_count, 64, 64)}
    return inputs | ({"mixing": torch.zeros(2, 3, 3)} if network.is_layered else {})


def export_network(network, path):
    inputs, axes = create_inputs(network), {"features": {0: "n", 2: "h", 3: "w"}, "mixing": {1: "n", 2: "n"}}
    # The TorchScript exporter is deprecated, but it wrote the graphs that OpenCV is known to run.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            dynamic_axes={name: axes[name] for name in inputs},
            dynamo=False,
        )


@torch.no_grad()
def load_weights(network, path):
    """Copy the convolutions of an ONNX file, matched by execution order. The head may have more outputs."""
    convolutions = []
    hooks = [
        module.register_forward_pre_hook(lambda module, _: convolutions.append(module))
        for module in network.modules()
        if isinstance(module, torch.nn.Conv2d)
    ]
    network(*create_inputs(network).values())
    for hook in hooks:
        hook.remove()
    graph = onnx.load(path).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    sources = [arrays[name] for node in graph.node if node.op_type == "Conv" for name in node.input[1:]]
    parameters = [parameter for module in convolutions for parameter in module.parameters()]
    if [source.shape[1:] for source in sources] != [parameter.shape[1:] for parameter in parameters]:
        raise ValueError(f"The convolutions of {path} do not match those of the network")
    for parameter, source in zip(parameters, sources, strict=True):
        parameter[: len(source)] = torch.tensor(source[: len(parameter)])
