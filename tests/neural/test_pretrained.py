"""Other people's networks: tiny ones made here, and T5."""

import io
import json
import os
import subprocess

import pytest
import sentencepiece
import torch
import toy
import transformers
from commands import run

import dragoman
from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.pretrained import engine, files
from dragoman.engines.pretrained.lora import LoraNetwork
from dragoman.engines.pretrained.processing import PretrainedProcessor
from dragoman.kernels.ragged import from_lists

SIZES = {
    "d_model": 64,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
}
SIZES |= {"encoder_ffn_dim": 128, "decoder_ffn_dim": 128, "scale_embedding": True, "init_std": 0.15}


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(
        files.platformdirs, "user_cache_dir", lambda name: tmp_path_factory.getbasetemp() / "cache"
    )


def pieces_in(folder):
    model = io.BytesIO()
    lines = (f"{text} X0123456789" for pair in toy.pairs(300) for text in pair)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines,
        model_writer=model,
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1,
        minloglevel=2,
    )
    (folder / "pieces").write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return str(folder / "pieces"), processor.id_to_piece(list(range(3, len(processor))))


def vocabulary(folder, tokens):
    (folder / "vocabulary").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    return str(folder / "vocabulary")


def marian(folder):
    path, pieces = pieces_in(folder)
    tokeniser = transformers.MarianTokenizer(
        path,
        path,
        vocabulary(folder, ["</s>", "<unk>", *pieces, "<pad>"]),
        source_lang="en",
        target_lang="hr",
    )
    pad = tokeniser.pad_token_id
    config = transformers.MarianConfig(
        vocab_size=pad + 1,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        activation_function="swish",
        **SIZES,
    )
    network = transformers.MarianMTModel(config)
    network.final_logits_bias.normal_(std=0.3)[0, pad] = -99
    return network, tokeniser


def m2m(folder):
    path, pieces = pieces_in(folder)
    tokeniser = transformers.M2M100Tokenizer(
        vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>", *pieces]), path
    )
    return transformers.M2M100ForConditionalGeneration(
        transformers.M2M100Config(vocab_size=len(pieces) + 4 + 100 + 8, **SIZES)
    ), tokeniser


def nllb(folder):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *"▁.ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"]
    tokeniser = transformers.NllbTokenizer(
        vocab={token: index for index, token in enumerate(tokens)}, merges=[]
    )
    return transformers.M2M100ForConditionalGeneration(
        transformers.M2M100Config(vocab_size=len(tokeniser), **SIZES)
    ), tokeniser


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    def make(kind):
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp(kind.__name__)
        network, tokeniser = kind(folder)
        network.save_pretrained(folder / "model")
        tokeniser.save_pretrained(folder / "model")
        return folder / "model"

    return make


@pytest.mark.parametrize(
    ("kind", "opening", "forced"),
    [(marian, [], []), (m2m, ["__en__"], ["__hr__"]), (nllb, ["eng_Latn"], ["hrv_Latn"])],
)
def test_training_and_translating_compute_what_the_library_does(made, kind, opening, forced):
    folder = files.fetch_model(str(made(kind)))
    processor = PretrainedProcessor(folder, "en", "hr")
    tokeniser = files.load_hf_tokeniser(folder)
    text = "The dog sees the cat."
    encoded = processor.preprocess(text)
    assert (encoded.tokens[: len(opening)], encoded.forced_tokens) == (opening, forced)
    source, target = processor.encode_pair(text, "Hund vidi mirra.")
    adapter, merged = LoraNetwork(files.load_folder_network(folder), 4, 0), files.load_folder_network(folder)
    with torch.no_grad():
        weights = {
            name: parameter.normal_(std=0.03).numpy()
            for name, parameter in adapter.named_parameters()
            if parameter.requires_grad
        }
        adapter.merge_into(merged, weights)
        expected = merged(input_ids=torch.tensor([source]), labels=torch.tensor([target])).logits[0]
        batches = (
            PackedBatch(from_lists([tokens, [5] * 40]), torch.device("cpu"))
            for tokens in (source, [1, *target[:-1]])
        )
        torch.testing.assert_close(
            adapter(*batches).hidden[: len(target)] @ adapter.output_layer().T, expected, atol=1e-3, rtol=1e-3
        )
    [translation] = dragoman.load(
        f"hub:{files.read_origin(folder).name}", source="en", target="hr"
    ).translate([f"{text[:-1]} %s 😀"])
    assert translation.count("%s") == translation.count("😀") == 1
    assert not any(token in translation for token in (*forced, tokeniser.unk_token, tokeniser.pad_token))


@pytest.mark.parametrize("kind", [marian, m2m, nllb])
def test_every_translation_starts_with_its_prefix_as_it_was_typed(made, kind):
    model = engine.load(files.fetch_model(str(made(kind))), LoadOptions(source="en", target="hr"))
    assert model.capabilities.prefix
    prefixes = ["Hund vidi", "", "😀 „Žaba“ vidi"]
    requests = [Request("The dog sees 😀.", prefix=prefix) for prefix in prefixes]
    for prefix, hypotheses in zip(prefixes, model.translate(requests, DecodeOptions(n_best=3)), strict=True):
        for hypothesis in hypotheses:
            assert hypothesis.text.startswith(prefix)
            assert hypothesis.text.count("😀") == 1
            assert not prefix or not hypothesis.text.removeprefix(prefix)[:1].isalpha()


def test_a_marian_model_is_fine_tuned_into_an_ordinary_model_and_resumes(
    made, toy_corpus, tmp_path, monkeypatch
):
    base, pairs = f"hub:{made(marian)}", toy.pairs(20, seed=8)
    assert dragoman.load(base).target == "hr"

    def train(out, steps, base=base):
        settings = {"learning_rate": 0.002, "batch_tokens": 300, "precision": "float32"}
        return dragoman.train(
            toy_corpus,
            source="en",
            target="hr",
            out=tmp_path / out,
            base=base,
            steps=steps,
            threads=1,
            settings=settings,
        )

    info = train("tuned", 250)
    assert (info.engine, info.evaluations[-1].scores["bleu"] > 60) == ("pretrained", True)
    train("whole", 6, tmp_path / "tuned")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("dragoman.engines.neural.trainer.loop.SECONDS_BETWEEN_SAVES", -1)
        patched.setattr("dragoman.engines.neural.trainer.loop.learning_rate", _interrupting_at(4))
        train("resumed", 6, tmp_path / "tuned")
    train("resumed", 6, tmp_path / "tuned")
    assert (
        len(
            {
                (tmp_path / name / "pretrained/model.safetensors").read_bytes()
                for name in ("tuned", "whole", "resumed")
            }
        )
        == 2
    )
    translations = dragoman.load(tmp_path / "resumed").translate(source for source, _ in pairs)
    assert (
        sum(translation == target for translation, (_, target) in zip(translations, pairs, strict=True)) >= 8
    )

    # A prefix that has the source's object as its subject is continued, and not written again.
    tuned = engine.load(tmp_path / "tuned/pretrained", LoadOptions(source="en", target="hr"))
    [[best]] = tuned.translate([Request("The dog sees the cat.", prefix="Mirr vidi")], DecodeOptions())
    assert best.text.startswith("Mirr vidi ")
    assert len(best.text.split()) == 3


def _interrupting_at(last):
    from dragoman.engines.neural.trainer.optimisers import learning_rate

    def rate(plan, step, progress):
        if step == last:
            raise KeyboardInterrupt
        return learning_rate(plan, step, progress)

    return rate


def test_pickled_weights_and_other_languages_are_refused(made):
    folder = made(marian)
    with pytest.raises(dragoman.DragomanError, match="translates en to hr"):
        dragoman.load(f"hub:{folder}", source="de", target="hr")
    torch.save(files.load_hf_network(str(folder)).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(dragoman.DragomanError, match="safetensors"):
        dragoman.load(f"hub:{folder}")


@pytest.mark.slow
def test_t5_translates_with_markup():
    translator = dragoman.load("hub:google-t5/t5-small", source="en", target="de")
    assert translator.translate(["The <b>house</b> of {name} is small. 😀"])[0].startswith(
        "Das <b>Haus</b> von {name} ist klein."
    )
    with pytest.raises(dragoman.DragomanError, match="only en to de"):
        dragoman.load("hub:google-t5/t5-small", source="en", target="hr")


@pytest.mark.slow
def test_argos_installs_and_uses_an_export(networks, peer, tmp_path):
    run("export", networks("transformer"), "--as", "argos", "--out", tmp_path / "a.argosmodel")
    program = (
        "import sys, argostranslate.package as p, argostranslate.translate as t\n"
        "p.install_from_path(sys.argv[1]); print(t.translate(sys.argv[2], 'en', 'hr'))\n"
        "print(t.get_translation_from_codes('en', 'hr').underlying.sentencizer.split_sentences('Dr. Ćuk? Ž a. b. End'))"
    )
    sources, targets = (" ".join(side) for side in zip(*toy.pairs(3, seed=6), strict=True))
    homes = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("DATA", "CONFIG", "CACHE")}
    command = [peer("argos", "python"), "-c", program, tmp_path / "a.argosmodel", sources]
    done = subprocess.run(command, env=os.environ | homes, capture_output=True, text=True)
    assert done.stdout.splitlines() == [targets, "['Dr. Ćuk?', 'Ž a. b.', 'End']"], done.stderr
