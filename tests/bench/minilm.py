"""Fetches MiniLM, as ONNX.

usage: minilm.py OUT.onnx
"""

import shutil
import sys

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), sys.argv[1])
