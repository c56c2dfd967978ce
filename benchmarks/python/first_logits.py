"""Usage: first_logits.py <resnet50.safetensors> <image>. Prints the logits of raw f32 pixels, as JSON."""

import json
import sys

import numpy as np
import torch
from safetensors.torch import load_file
from torchvision.models import resnet50

# On the meta device, no time goes into initial weights that would be thrown away.
with torch.device("meta"):
    model = resnet50()
model.load_state_dict(load_file(sys.argv[1], device="cuda"), assign=True)
model = model.eval().half()
image = torch.from_numpy(np.fromfile(sys.argv[2], np.float32)).reshape(1, 224, 224, 3)
with torch.inference_mode():
    logits = model(image.permute(0, 3, 1, 2).contiguous().half().to("cuda"))
print(json.dumps(logits[0].tolist()), flush=True)
