"""Converts a SmolLM2 model from Hugging Face's format to an 8-bit GGUF file, which llama.cpp can load.

    pip install gguf safetensors ml_dtypes
    python to-gguf.py FOLDER OUTPUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401. It teaches numpy bfloat16, the type of the weights.
from safetensors import safe_open

folder, output = Path(sys.argv[1]), sys.argv[2]
config = json.loads((folder / "config.json").read_text())
layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
head_size = config["hidden_size"] // heads

writer = gguf.GGUFWriter(output, "llama")
writer.add_block_count(layers)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = gguf.BpeVocab(folder)
tokens = [text for text, _, _ in vocabulary.all_tokens()]
special = {token["id"] for token in json.loads((folder / "tokenizer.json").read_text())["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if id in special else gguf.TokenType.NORMAL for id in range(len(tokens))])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
with safe_open(folder / "model.safetensors", "np") as tensors:
    for name in tensors.keys():
        weights = tensors.get_tensor(name).astype("float32")
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Hugging Face rotates the two halves of a head, and llama.cpp its neighbouring pairs.
            halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
