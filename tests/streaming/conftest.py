import pytest

import dragoman


@pytest.fixture(scope="session")
def waiting_model(toy_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("waiting") / "model"
    dragoman.train(
        toy_corpus, source="en", target="hr", out=folder, simultaneous=True, steps=500, threads=1,
        settings={"early_stopping": False},
    )  # fmt: skip
    return folder
