import subprocess
import sys

import numpy as np
import tokenizers
import torch
import transformers

import results


def built(mode, precision, *options):
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", "llama", "-e", "cpu"]
    extra = ["--extra_options", "hf_token=false", *options]
    subprocess.run([*builder, "-p", precision, "-o", mode, *extra], check=True)
    return f"{mode}/model.onnx"


torch.manual_seed(0)
sizes = {"hidden_size": 64, "intermediate_size": 64, "max_position_embeddings": 16}
heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
llama = transformers.LlamaConfig(
    vocab_size=64, num_hidden_layers=1, initializer_range=0.1, **sizes, **heads
)
transformers.LlamaForCausalLM(llama).save_pretrained("llama")
words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(i): i for i in range(64)}, "0"))
transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained("llama")

ids, cache = results.tokens(), np.zeros((results.SAMPLES, 1, 2, 0, 16), np.float32)
past = {f"past_key_values.0.{part}": cache for part in ("key", "value")}
made = results.Results("transformer", input_ids=ids, attention_mask=np.ones_like(ids), **past)
made.save("float", built("float", "fp32"))
made.save("int4", built("int4", "int4"))
made.save("int4_table", built("table", "int4", "op_types_to_quantize=MatMul/Gather"))
made.save("int8", built("int8", "int8"))
