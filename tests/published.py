"""Tiny networks with random weights, in folders that have the files of each family's real repositories."""

import hashlib
import io
import json
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import sentencepiece
import torch
import toy
import transformers
from safetensors.torch import save_file

# These settings teach the toy language to a network that knows nothing.
FROM_NOISE = {"learning_rate": 0.0003, "batch_tokens": 300, "precision": "float32", "early_stopping": False}
_SIZES = {
    "d_model": 64, "encoder_layers": 2, "decoder_layers": 2, "encoder_attention_heads": 4,
    "decoder_attention_heads": 4, "encoder_ffn_dim": 136, "decoder_ffn_dim": 136, "scale_embedding": True,
    "init_std": 0.1, "max_position_embeddings": 512,
}  # fmt: skip


@cache
def _pieces(sides=(0, 1)):
    """Returns a SentencePiece model of the toy text, and its ordinary pieces."""
    model = io.BytesIO()
    extra = "X0123456789 ABCDEFGHIJKLMNOPQRSTUVWXYZ abcdefghijklmnopqrstuvwxyz : , - ' \" ’ “ ”"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([extra, *(pair[side] for pair in toy.pairs(300) for side in sides)]),
        model_writer=model, vocab_size=160, hard_vocab_limit=False, character_coverage=1, minloglevel=2,
    )  # fmt: skip
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), processor.id_to_piece(list(range(3, len(processor))))


def _write_json(path, value):
    path.write_text(json.dumps(value))


def _numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


def _make(network_class, config, folder):
    """Writes the configuration, and returns weights in which no bias is 0 and no gain is 1."""
    torch.manual_seed(0)
    network = network_class(config)
    with torch.no_grad():
        for tensor in network.parameters():
            if tensor.ndim == 1:
                tensor += 0.1 * torch.randn_like(tensor)
    config.architectures = [network_class.__name__]
    config.save_pretrained(folder)
    (folder / "README.md").write_text("A model card.")
    (folder / "rust_model.ot").write_text("The same weights, for another library.")
    return network.state_dict()


def _marian(folder, source_tokens, target_tokens, activation):
    is_separate = target_tokens is not None
    source_ids = _numbered(["</s>", "<unk>", *source_tokens, "<pad>"])
    target_ids = _numbered(["</s>", "<unk>", *target_tokens, "<pad>"]) if is_separate else source_ids
    folder.mkdir(exist_ok=True)
    _write_json(folder / "vocab.json", source_ids)
    if is_separate:
        _write_json(folder / "target_vocab.json", target_ids)
    (folder / "source.spm").write_bytes(_pieces((0,))[0])
    (folder / "target.spm").write_bytes(_pieces((1,))[0])
    pad = target_ids["<pad>"]
    config = transformers.MarianConfig(
        vocab_size=max(len(source_ids), len(target_ids)), decoder_vocab_size=len(target_ids), pad_token_id=pad,
        decoder_start_token_id=pad, eos_token_id=0, activation_function=activation,
        share_encoder_decoder_embeddings=not is_separate, **_SIZES,
    )  # fmt: skip
    weights = _make(transformers.MarianMTModel, config, folder)
    weights["final_logits_bias"].normal_(std=0.3)
    _write_json(
        folder / "generation_config.json", {"bad_words_ids": [[pad]], "num_beams": 4, "max_length": 512}
    )
    return weights


def opus_mt(folder, languages=(), target="hr"):
    """Like opus-mt-en-de: one vocabulary, and only a `.bin` from before PyTorch used zip files."""
    weights = _marian(folder, [*languages, *_pieces((0,))[1], *_pieces((1,))[1]], None, "swish")
    del weights["lm_head.weight"]
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    _write_json(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": target})
    return folder


def opus_mt_group(folder):
    """Like opus-mt-en-zls, which writes the language that the first token names."""
    return opus_mt(folder, [">>hrv<<", ">>slv<<"], "zls")


def opus_mt_two_vocabularies(folder):
    """Like the later models with `separate_vocabs`, whose weights are safetensors in float16."""
    weights = _marian(folder, _pieces((0,))[1], _pieces((1,))[1], "relu")
    stored = {name: tensor.half() for name, tensor in weights.items() if "embed_positions" not in name}
    save_file(stored, folder / "model.safetensors", {"format": "pt"})
    settings = {"source_lang": "en", "target_lang": "hr", "separate_vocabs": True}
    _write_json(folder / "tokenizer_config.json", settings | {"tokenizer_class": "MarianTokenizer"})
    return folder


def m2m_100(folder):
    """Like m2m100_418M, whose language tokens come after the vocabulary, and are not in its file."""
    model, pieces = _pieces()
    folder.mkdir(exist_ok=True)
    (folder / "sentencepiece.bpe.model").write_bytes(model)
    _write_json(folder / "vocab.json", _numbered(["<s>", "<pad>", "</s>", "<unk>", *pieces]))
    _write_json(folder / "tokenizer_config.json", {"src_lang": None, "tgt_lang": None})
    config = transformers.M2M100Config(vocab_size=4 + len(pieces) + 100 + 8, **_SIZES)
    weights = _make(transformers.M2M100ForConditionalGeneration, config, folder)
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


def nllb(folder):
    """Like nllb-200-3.3B: M2M-100's network, a tokenizer.json, and `.bin` files in shards."""
    letters = "▁.,-'\"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    ids = _numbered(["<s>", "<pad>", "</s>", "<unk>", *letters, "he", "▁t", "▁the"])
    tokeniser = transformers.NllbTokenizer(vocab=ids, merges=[("h", "e"), ("▁", "t"), ("▁t", "he")])
    tokeniser.save_pretrained(folder)
    (folder / "sentencepiece.bpe.model").write_bytes(_pieces()[0])
    config = transformers.M2M100Config(vocab_size=len(tokeniser) + 2, **_SIZES)
    weights = _make(transformers.M2M100ForConditionalGeneration, config, folder)
    shard_of = {name: f"pytorch_model-0000{1 + ('decoder' in name)}-of-00002.bin" for name in weights}
    for shard in set(shard_of.values()):
        torch.save({name: weights[name] for name in weights if shard_of[name] == shard}, folder / shard)
    _write_json(folder / "pytorch_model.bin.index.json", {"metadata": {}, "weight_map": shard_of})
    return folder


def _t5(folder, extra_tokens=(), **options):
    tokens = ["<pad>", "</s>", "<unk>", *extra_tokens, *_pieces()[1]]
    tokeniser = transformers.T5Tokenizer(vocab=[(token, -1.0) for token in tokens], extra_ids=4)
    tokeniser.save_pretrained(folder)
    config = transformers.T5Config(
        vocab_size=len(tokeniser) + 5, d_model=64, d_kv=16, d_ff=136, num_layers=2, num_heads=6,
        decoder_start_token_id=0, **options,
    )  # fmt: skip
    weights = _make(transformers.T5ForConditionalGeneration, config, folder)
    return {name: tensor.clone() for name, tensor in weights.items() if "embed_tokens" not in name}


def t5(folder):
    """Like t5-small, which is asked in words, and lists its tasks."""
    weights = _t5(folder, task_specific_params={"translation_en_to_hr": {}})
    del weights["lm_head.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def madlad(folder):
    """Like madlad400-3b-mt: a gated T5 with an output layer of its own, and a token for each language."""
    weights = _t5(folder, ["<2hr>"], feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    weights["lm_head.weight"] = 0.1 * torch.randn_like(weights["lm_head.weight"])
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


FAMILIES = [opus_mt, opus_mt_group, opus_mt_two_vocabularies, m2m_100, nllb, t5, madlad]


@contextmanager
def hub(repositories):
    """Serves folders, by their names, as Hugging Face does. Yields its address and the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.command, self.path))
            name, _, rest = self.path.strip("/").partition("/resolve/")
            path = name in repositories and repositories[name] / rest.partition("/")[2]
            body = path.read_bytes() if path and path.exists() else b""
            self.send_response(200 if body else 404 if path else 403)
            if path and not body:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()
