"""Exports Google's ViT-Base for ImageNet as ONNX, as PyTorch's users do.

usage: vit.py OUT.onnx
"""

import sys

import torch
from transformers import ViTForImageClassification

if __name__ == "__main__":
    model = ViTForImageClassification.from_pretrained(
        "google/vit-base-patch16-224", attn_implementation="eager"
    )
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 3, 224, 224),),
        sys.argv[1],
        input_names=["input"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )
