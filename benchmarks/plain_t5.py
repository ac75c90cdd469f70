"""The peers of `pretrained.py`: T5 run by CTranslate2, and fine-tuned with `transformers`."""

import argparse
import random
import sys
import time
from pathlib import Path

from measuring import read_lines

PROMPT = "translate English to German: "
BEAM = 4
TOKENS_PER_BATCH = 1024
PAIRS_PER_STEP = 16
STEPS_SORTED_TOGETHER = 50  # Pairs of like length share a batch, which saves padding.
LEARNING_RATE = 3e-4  # The library's page on T5 advises this for translation.


def convert(model: str, out: Path) -> None:
    """Write a model in CTranslate2's int8 form, with its tokeniser."""
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(model, copy_files=["tokenizer.json"]).convert(str(out), quantization="int8")


def translate(model: Path) -> None:
    """Translate the lines of standard input on one thread."""
    import ctranslate2
    import tokenizers

    tokeniser = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    translator = ctranslate2.Translator(str(model), compute_type="int8", intra_threads=1)
    sources = [tokeniser.encode(PROMPT + line.rstrip("\n")).tokens for line in sys.stdin]
    for result in translator.translate_batch(
        sources, beam_size=BEAM, max_batch_size=TOKENS_PER_BATCH, batch_type="tokens"
    ):
        print(tokeniser.decode(list(map(tokeniser.token_to_id, result.hypotheses[0]))))


def fine_tune(base: str, corpus: Path, minutes: float, out: Path) -> None:
    """Train all the weights with AdamW on two threads, and print how many pairs that saw.

    All of the time goes to training steps, and the rate falls to zero at its end.
    """
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    torch.set_num_threads(2)
    torch.manual_seed(1)
    tokeniser = AutoTokenizer.from_pretrained(base)
    network = AutoModelForSeq2SeqLM.from_pretrained(base).train()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0, fused=True)
    pairs = list(zip(read_lines(corpus / "train.en.xz"), read_lines(corpus / "train.de.xz"), strict=True))
    has_bfloat16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    rng = random.Random(1)
    batches: list[list[tuple[str, str]]] = []
    seen = 0
    started = time.perf_counter()
    while (progress := (time.perf_counter() - started) / (60 * minutes)) < 1:
        if not batches:
            sample = sorted(
                rng.sample(pairs, PAIRS_PER_STEP * STEPS_SORTED_TOGETHER), key=lambda pair: len(pair[1])
            )
            batches = [
                sample[start : start + PAIRS_PER_STEP] for start in range(0, len(sample), PAIRS_PER_STEP)
            ]
            rng.shuffle(batches)
        sources, targets = zip(*batches.pop(), strict=True)
        batch = tokeniser(
            [PROMPT + source for source in sources], text_target=targets, padding=True, return_tensors="pt"
        )
        batch["labels"][batch["labels"] == tokeniser.pad_token_id] = -100
        with torch.autocast("cpu", enabled=has_bfloat16):
            loss = network(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - progress)
        optimiser.step()
        optimiser.zero_grad()
        seen += len(sources)
    network.save_pretrained(out)
    tokeniser.save_pretrained(out)
    print(seen)


def main() -> None:
    """Do one of the three jobs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["convert", "translate", "fine-tune"])
    parser.add_argument("model")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--minutes", type=float)
    options = parser.parse_args()
    if options.job == "convert":
        convert(options.model, options.out)
    elif options.job == "translate":
        translate(Path(options.model))
    else:
        fine_tune(options.model, options.corpus, options.minutes, options.out)


if __name__ == "__main__":
    main()
