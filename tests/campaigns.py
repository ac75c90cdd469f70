"""Small campaigns, made as `review new` makes them."""

from dragoman.human_eval import creation, store
from dragoman.metrics.evaluation_set import EvaluationSet

SYSTEMS = ["system-alpha", "system-beta", "system-gamma"]


def make(path, count=6, raters="2", source=None, outputs=None, **asked):
    """By default the first and the last system agree on every second sentence."""
    source = source or [f"Sentence {at} is here." for at in range(count)]
    outputs = outputs or {
        name: [
            f"Satz {at} ist {('hier', 'da', 'dort' if at % 2 else 'hier')[number]}." for at in range(count)
        ]
        for number, name in enumerate(SYSTEMS)
    }
    labels = [("news", "recipes")[2 * at >= len(source)] for at in range(len(source))]
    material = EvaluationSet(
        outputs, {"ref": [f"Satz {at} ist hier, ja." for at in range(len(source))]}, source, labels
    )
    design = creation.new_design(creation.CampaignOptions(**asked), list(outputs))
    return store.create_store(
        path, creation.new_campaign(design, material, creation.parse_raters(raters), None, 1)
    )
