import pytest

import dragoman
from dragoman.engines.neural.networks.threads import one_torch_thread


@pytest.fixture(autouse=True)
def _without_pytorchs_threads():
    with one_torch_thread():
        yield


@pytest.fixture(scope="session")
def networks(toy_corpus, tmp_path_factory):
    """Gives the folder of an engine's toy model, which is trained when first asked for."""
    root = tmp_path_factory.mktemp("networks")

    def trained(engine):
        if not (root / engine).exists():
            settings = {"early_stopping": False, "checkpoint_epochs": 1}
            dragoman.train(
                toy_corpus, source="en", target="hr", out=root / engine, engine=engine, steps=400,
                settings=settings, threads=1,
            )  # fmt: skip
        return root / engine

    return trained
