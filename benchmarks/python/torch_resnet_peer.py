"""PyTorch's two fastest ways to run ResNet-50, each in a CUDA graph."""

import math

import torch
from safetensors.torch import load_file
from serve import Timed, require, serve, take_gpu
from torch._inductor import config
from torch.nn.utils import fuse_conv_bn_eval
from torch_tools import capture, compile_whole, describe, relative_error, repeatedly
from torchvision.models import resnet50

torch.set_grad_enabled(False)
torch.backends.cudnn.benchmark = True
config.freezing = True


def load_model(folder):
    """The model in fp16 and channels last, with batch norm folded while it is still fp32."""
    with torch.device("meta"):
        model = resnet50()
    model.load_state_dict(load_file(f"{folder}/resnet50.safetensors"), assign=True)
    for parent in list(model.eval().modules()):
        children = list(parent.named_children())
        for (name, convolution), (norm_name, norm) in zip(children, children[1:]):
            if isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(convolution, norm))
                setattr(parent, norm_name, torch.nn.Identity())
    return model.to("cuda", torch.float16, memory_format=torch.channels_last)


def trial(forward, folder, batch, count):
    expected = load_file(f"{folder}/expected.safetensors")
    images = expected["images"][:batch].to("cuda", torch.float16).permute(0, 3, 1, 2)
    graph, logits = capture(lambda: forward(images))

    def check():
        require(relative_error(logits, expected["logits"][:batch]) <= 1e-2)

    timed = Timed(count, repeatedly(graph.replay), lambda: logits.fill_(math.nan), check)
    # A graph does not keep alive what it reads.
    timed.inputs = forward, images
    return timed


def convolve(layer, x, shortcut=None):
    settings = layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups
    if shortcut is None:
        return torch.cudnn_convolution_relu(x, layer.weight, *settings)
    return torch.cudnn_convolution_add_relu(x, layer.weight, shortcut, 1, *settings)


def fused(folder, batch, count):
    model = load_model(folder)

    def forward(x):
        x = model.maxpool(convolve(model.conv1, x))
        for block in (*model.layer1, *model.layer2, *model.layer3, *model.layer4):
            shortcut = x if block.downsample is None else block.downsample(x)
            x = convolve(block.conv3, convolve(block.conv2, convolve(block.conv1, x)), shortcut)
        return model.fc(model.avgpool(x).flatten(1))

    take_gpu()
    return trial(forward, folder, batch, count)


def compiled(folder, batch, count):
    return trial(compile_whole(load_model(folder)), folder, batch, count)


serve({"fused": fused, "compiled": compiled}, describe)
