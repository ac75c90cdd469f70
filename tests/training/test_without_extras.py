"""The plain installation, which has none of the extras' libraries."""

import subprocess
import sys

import toy

EXTRAS = "torch ctranslate2 safetensors sentencepiece transformers tokenizers huggingface_hub distributed"


def run_without_extras(*arguments, stdin=""):
    code = f"import sys; sys.modules.update(dict.fromkeys({EXTRAS.split()}))\n"
    code += "from dragoman.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_default_engine_trains_and_translates_with_a_memory(toy_corpus, tmp_path):
    trained = run_without_extras(
        "train", toy_corpus, "--from", "en", "--to", "hr", "--out", tmp_path / "model"
    )
    assert "phrase engine" in trained.stdout
    memory = toy.write(tmp_path / "memory", [("The dog sees the dragon.", "Hund vidi zmaja.")])
    done = run_without_extras(
        "translate", tmp_path / "model", "--memory", memory, stdin="The king likes the dragon."
    )
    assert done.stdout == "Valdor voli zmaja.\n"
